package: slurm-wlm-torque
