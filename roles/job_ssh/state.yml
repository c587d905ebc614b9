packages: [openssh-server, "{{ distro.packages }}"]
files:
  /usr/local/libexec/clustertool/job-sshd: {source: job-sshd, mode: "0755"}
  # Before OpenSSH 9.8, the name that sshd is run by is its PAM service.
  /usr/local/libexec/clustertool/sshd-job: {link: /usr/sbin/sshd}
  /etc/systemd/system/sshd-job.service: {source: sshd-job.service}
  /etc/ssh/sshd_job_config: {template: sshd_job_config.j2, reload: sshd-job}
  /etc/pam.d/sshd-job: {template: pam.j2}
  /etc/clustertool/job-sshd.env:
    content: "NAMES={{ ssh.names(node.name, node.addresses) | join(',') }}\nSOURCES={{ network.cluster_sources | join(',') }}\n"
  /etc/clustertool/prolog.d/10-job-ssh: {source: count-job, mode: "0755"}
  /etc/clustertool/epilog.d/90-job-ssh: {source: count-job, mode: "0755", run: "[ -e /etc/pam.d/sshd-job ] || systemctl stop sshd-job || true"}
validate:
  - mkdir -p /run/sshd && /usr/sbin/sshd -t -f {{ staged }}/etc/ssh/sshd_job_config -h /etc/ssh/ssh_host_ed25519_key
