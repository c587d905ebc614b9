packages: ["{{ slurm.versioned(*distro.packages) }}"]
files:
  # slurmd makes its spool, but not the folder above it, which only Debian's package has.
  /var/lib/slurm: {directory: true, when: "node.os == 'el9'", keep: true}
  # Packages restart no daemon; this does, in Slurm's order.
  /etc/clustertool/slurmd.version:
    {content: "{{ cluster.slurm.version }}\n", when: cluster.slurm.version, restart: slurmd}
services: {slurmd: running}
