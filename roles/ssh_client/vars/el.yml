packages: [openssh-clients, openssh-keysign]
