packages: [sssd-ldap, libnss-sss, libpam-sss]
ldap_tools: ldap-utils
sshd: ssh
trusted: /etc/ssl/certs/ca-certificates.crt
is_used: >-
  [ "$(grep -cE '^(passwd|group):[^#]*\bsss\b' /etc/nsswitch.conf)" = 2 ] && grep -q '^[^#]*pam_sss' /etc/pam.d/common-account
use: >-
  sed -i -E '/^(passwd|group):/ { /^[^#]*\bsss\b/! s/[[:space:]]*(#|$)/ sss \1/ }' /etc/nsswitch.conf &&
  DEBIAN_FRONTEND=noninteractive pam-auth-update --enable sss
