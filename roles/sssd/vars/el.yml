packages: [sssd-ldap, sssd-client, authselect]
ldap_tools: openldap-clients
sshd: sshd
trusted: /etc/pki/tls/certs/ca-bundle.crt
is_used: authselect current --raw | grep -qE '^(sssd|custom/)'
# It keeps a copy of what it replaces, in /var/lib/authselect/backups.
use: authselect select sssd --force
