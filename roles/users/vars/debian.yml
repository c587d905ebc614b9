packages: [passwd]
