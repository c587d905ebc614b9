packages: [slurm-pam_slurm]
# authselect owns this stack: it is included, never edited.
auth_stack: password-auth
account_stack: password-auth
