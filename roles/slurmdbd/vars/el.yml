packages: [slurm-slurmdbd, iproute]
