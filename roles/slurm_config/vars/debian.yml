packages: [slurm-client]
