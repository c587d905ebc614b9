packages: ["{{ slurm.versioned(*distro.packages) }}"]
files:
  "{{ slurm.setting('StateSaveLocation', remembered.StateSaveLocation) }}":
    directory: true
    # /var/spool is Slurm's default, and not ours to give away.
    when: slurm.setting('StateSaveLocation', remembered.StateSaveLocation) != '/var/spool'
    owner: "{{ slurm.setting('SlurmUser', remembered.SlurmUser) }}"
    group: slurm
    keep: true
  /etc/systemd/system/slurmctld.service.d/clustertool.conf: {template: service.conf.j2, restart: slurmctld}
  # Packages restart no daemon; this does, in Slurm's order.
  /etc/clustertool/slurmctld.version:
    {content: "{{ cluster.slurm.version }}\n", when: cluster.slurm.version, restart: slurmctld}
services: {slurmctld: running}
