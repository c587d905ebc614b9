package: slurm-torque
