packages: ["{{ distro.packages }}"]
services: {slurmd: running}
