packages: ["{{ distro.packages }}"]
files:
  "{{ slurm.setting('StateSaveLocation', remembered.StateSaveLocation) }}":
    directory: true
    # /var/spool is Slurm's default, and not ours to give away.
    when: slurm.setting('StateSaveLocation', remembered.StateSaveLocation) != '/var/spool'
    owner: "{{ slurm.setting('SlurmUser', remembered.SlurmUser) }}"
    group: slurm
    keep: true
  /etc/systemd/system/slurmctld.service.d/clustertool.conf: {template: service.conf.j2, restart: slurmctld}
services: {slurmctld: running}
