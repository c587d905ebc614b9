packages: [libpam-google-authenticator]
sshd: ssh
