# Whether sshd has PerSourcePenalties, which came with OpenSSH 9.8.
sshd: ssh
penalties: present
