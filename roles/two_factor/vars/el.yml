# From EPEL.
packages: [google-authenticator]
sshd: sshd
