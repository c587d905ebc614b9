packages: [slurm-slurmd]
