packages: [openssh-client]
