packages: [slapd]
files:
  /etc/ldap/stand-in.conf: {template: slapd.conf.j2, restart: directory-stand-in}
  /etc/ldap/stand-in.ldif: {template: entries.ldif.j2, mode: "0600", restart: directory-stand-in}
  /etc/systemd/system/directory-stand-in.service: {template: service.j2, restart: directory-stand-in}
services: {directory-stand-in: running}
