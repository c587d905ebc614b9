packages: ["{{ distro.packages }}"]
files:
  /var/lib/clustertool-otp: {directory: true, mode: "0700", keep: true}
  /etc/ssh/sshd_config.d/05-clustertool-two-factor.conf:
    {template: sshd_config.j2, reload: "{{ distro.sshd }}", guard: true}
  /etc/pam.d/sshd: {template: pam.j2, block: top, guard: true}
validate:
  - mkdir -p /run/sshd && /usr/sbin/sshd -t -f {{ staged }}/etc/ssh/sshd_config.d/05-clustertool-two-factor.conf
checks:
  no earlier setting of sshd lets a user in without a code:
    command: &demands >-
      /usr/sbin/sshd -T -C user=nobody,host=localhost,addr=127.0.0.1
      | grep -qx 'authenticationmethods publickey,keyboard-interactive' ||
      { echo "remove the Match block that sets AuthenticationMethods before ours"; exit 1; }
    fix: *demands
