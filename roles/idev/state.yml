packages: [python3]
files:
  /usr/local/bin/idev: {source: idev.py, mode: "0755"}
  /usr/local/libexec/clustertool/idev-session: {source: idev_session.py, mode: "0755"}
  /etc/clustertool/idev.json: {content: "{{ policy.idev_json(cluster.slurm.idev) }}"}
  /etc/clustertool/prolog.d/20-idev: {source: job-folder, mode: "0755", when: "'compute' in node.groups"}
  /etc/clustertool/epilog.d/80-idev: {source: job-folder, mode: "0755", when: "'compute' in node.groups"}
  # A node that went down under a job ran no epilog.
  /etc/tmpfiles.d/clustertool-idev.conf: {content: "R! /var/spool/idev/*\n", when: "'compute' in node.groups"}
  # The environment role's startup files read these.
  /etc/clustertool/startup/resume.sh: {source: resume.sh, when: "'compute' in node.groups"}
  /etc/clustertool/startup/resume.csh: {source: resume.csh, when: "'compute' in node.groups"}
