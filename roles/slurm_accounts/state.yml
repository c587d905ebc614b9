files:
  /usr/local/libexec/clustertool/slurm-accounts: {source: slurm_accounts.py, mode: "0755"}
  /etc/clustertool/slurm-accounts.json:
    content: "{{ people.associations_json(slurm.setting('ClusterName', remembered.ClusterName)) }}"
checks:
  Slurm's accounts and associations are as declared:
    command: /usr/local/libexec/clustertool/slurm-accounts check /etc/clustertool/slurm-accounts.json
    fix: /usr/local/libexec/clustertool/slurm-accounts apply /etc/clustertool/slurm-accounts.json
