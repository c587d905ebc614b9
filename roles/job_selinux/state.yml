packages: [policycoreutils]
files:
  /etc/clustertool/clustertool_job_ssh.cil:
    template: job_ssh.cil.j2
    # The check then loads the new module, if there is one.
    run: semodule -r clustertool_job_ssh 2>/dev/null || true
checks:
  SELinux lets the job sshd work:
    command: >-
      [ ! -e /sys/fs/selinux/enforce ] ||
      { [ -d /var/lib/selinux/targeted/active/modules/400/clustertool_job_ssh ] &&
      stat -c %C /usr/local/libexec/clustertool/job-grace | grep -q clustertool_grace_exec_t; }
    fix: semodule -i /etc/clustertool/clustertool_job_ssh.cil && restorecon -R /usr/local/libexec/clustertool
