packages: [python3]
files:
  /usr/local/libexec/clustertool/job-grace: {source: job_grace.py, mode: "0755"}
  /usr/local/libexec/clustertool/task-epilog: {source: task-epilog, mode: "0755"}
  /etc/clustertool/job-grace: {content: "{{ cluster.slurm.grace }}\n"}
