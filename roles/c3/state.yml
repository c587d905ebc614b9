packages: ["{{ distro.packages }}"]
