packages: [python3]
files:
  /usr/local/bin/ibrun: {source: ibrun.py, mode: "0755"}
  /etc/clustertool/ibrun-mpi: {content: "{{ cluster.slurm.ibrun.mpi }}\n"}
