packages: [slurm]
