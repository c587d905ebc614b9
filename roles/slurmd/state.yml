packages: ["{{ slurm.versioned(*distro.packages) }}"]
files:
  # Packages restart no daemon; this does, in Slurm's order.
  /etc/clustertool/slurmd.version:
    {content: "{{ cluster.slurm.version }}\n", when: cluster.slurm.version, restart: slurmd}
services: {slurmd: running}
