package: slurm
