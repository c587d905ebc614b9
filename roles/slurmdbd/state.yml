packages: ["{{ slurm.versioned(*distro.packages) }}"]
files:
  /etc/slurm/slurmdbd.conf:
    template: slurmdbd.conf.j2
    mode: "0600"
    owner: "{{ slurm.setting('SlurmUser', remembered.SlurmUser) }}"
    restart: slurmdbd
  /etc/systemd/system/slurmdbd.service.d/clustertool.conf: {template: service.conf.j2, restart: slurmdbd}
  # Packages restart no daemon; this does, in Slurm's order.
  /etc/clustertool/slurmdbd.version:
    {content: "{{ cluster.slurm.version }}\n", when: cluster.slurm.version, restart: slurmdbd}
services: {slurmdbd: running}
