package: slurm-client
