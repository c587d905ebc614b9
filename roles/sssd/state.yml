packages: [ca-certificates, "{{ distro.packages }}", "{{ distro.ldap_tools if node.name == cluster.keeper }}"]
files:
  /etc/sssd/sssd.conf: {template: sssd.conf.j2, mode: "{{ distro.mode }}", restart: sssd, guard: true}
  /etc/clustertool/ldap-ca.pem: {content: "{{ cluster.ldap.ca.text }}", when: cluster.ldap.ca, restart: sssd}
  /etc/ssh/sshd_config.d/20-clustertool-directory.conf:
    content: "# Managed by clustertool.\nAuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys %u\nAuthorizedKeysCommandUser nobody\n"
    reload: "{{ distro.sshd }}"
    guard: true
  /etc/pam.d/sshd:
    {content: "session optional pam_mkhomedir.so silent umask=0077\n", block: bottom, when: "'eslogin' in node.groups"}
  /usr/local/libexec/clustertool/try-directory: {source: try_directory.py, mode: "0755", when: node.name == cluster.keeper}
validate:
  # Only when the settings change, so that a directory that is down stops no other deploy.
  - when: node.name == cluster.keeper
    command: python3 -IS {{ staged }}/usr/local/libexec/clustertool/try-directory {{ staged }}
services: {sssd: running}
checks:
  the system asks SSSD for accounts:
    command: "{{ distro.is_used }}"
    fix: "{{ distro.use }}"
  # The role users leaves an account to the directory until SSSD has been told to ignore it.
  admins have local accounts:
    command: getent -s files passwd {{ directory.local_users | join(' ') }} >/dev/null
    fix: /usr/local/libexec/clustertool/users apply /etc/clustertool/users.json
