packages: [libpam-slurm-adopt]
auth_stack: common-auth
account_stack: common-account
