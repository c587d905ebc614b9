packages: [slurm-slurmctld]
