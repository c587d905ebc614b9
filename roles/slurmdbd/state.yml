packages: ["{{ distro.packages }}"]
files:
  /etc/slurm/slurmdbd.conf:
    template: slurmdbd.conf.j2
    mode: "0600"
    owner: "{{ slurm.setting('SlurmUser', remembered.SlurmUser) }}"
    restart: slurmdbd
  /etc/systemd/system/slurmdbd.service.d/clustertool.conf: {template: service.conf.j2, restart: slurmdbd}
services: {slurmdbd: running}
