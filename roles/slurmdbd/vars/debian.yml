packages: [slurmdbd, iproute2]
