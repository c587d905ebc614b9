files:
  /usr/local/libexec/clustertool/slurm-backup: {source: slurm-backup, mode: "0755", when: node.name == slurm.controller}
  # Slurm's packages need each other's exact version, which apt finds only through a pin.
  /etc/apt/preferences.d/clustertool-slurm:
    when: node.os != 'el9'
    content: |
      Package: src:slurm-wlm src:slurm-smd
      Pin: version {{ slurm.version_pattern }}
      Pin-Priority: 990
checks:
  Slurm's database and state are saved before the upgrade:
    when: node.name == slurm.controller
    command: /usr/local/libexec/clustertool/slurm-backup check {{ slurm.version_pattern | quote }}
    fix: >-
      /usr/local/libexec/clustertool/slurm-backup save {{ slurm.version_pattern | quote }}
      {{ slurm.setting('StateSaveLocation', remembered.StateSaveLocation) | quote }}
