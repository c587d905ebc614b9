packages: [openssh-clients]
