packages: [openssh-server]
remember:
  # Only a departure from the default is adopted, so that one node's is not outvoted by the rest.
  authorized_keys_files:
    adopt: >-
      /usr/sbin/sshd -T 2>/dev/null | sed -n 's| /etc/ssh/clustertool_keys/%u||; s/^authorizedkeysfile //p'
      | grep -vxE 'none|\.ssh/authorized_keys( \.ssh/authorized_keys2)?' || true
    default: .ssh/authorized_keys .ssh/authorized_keys2
files:
  /etc/ssh/sshd_config.d/10-clustertool.conf: {template: sshd_config.j2, reload: "{{ distro.sshd }}", guard: true}
  /usr/local/libexec/clustertool/sshd-exempt: {source: sshd-exempt, mode: "0755", when: distro.penalties == 'probe'}
  /etc/clustertool/sshd-exempt.conf:
    when: distro.penalties == 'probe'
    content: "PerSourcePenaltyExemptList {{ network.cluster_sources | join(',') }}\n"
    run: rm -f /etc/ssh/sshd_config.d/11-clustertool-exempt.conf
validate:
  # Debian's sshd wants /run/sshd even to test a file.
  - mkdir -p /run/sshd && /usr/sbin/sshd -t -f {{ staged }}/etc/ssh/sshd_config.d/10-clustertool.conf
  - >-
    grep -qiE '^\s*Include\s+(/etc/ssh/)?sshd_config\.d/\*' /etc/ssh/sshd_config ||
    { echo 'put "Include /etc/ssh/sshd_config.d/*.conf" at the top of /etc/ssh/sshd_config' >&2; exit 1; }
services: {"{{ distro.sshd }}": running}
checks:
  sshd does not penalise the cluster's own addresses:
    when: distro.penalties == 'probe'
    command: /usr/local/libexec/clustertool/sshd-exempt check
    fix: /usr/local/libexec/clustertool/sshd-exempt apply
