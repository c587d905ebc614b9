sshd: sshd
