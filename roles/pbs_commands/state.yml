packages: ["{{ slurm.versioned(distro.package) }}"]
