"""What jobs launched, from Slurm or Cray ALPS. Slurm's controller runs this too: standard library only."""
