sshd: ssh
