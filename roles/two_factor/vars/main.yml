# Whether sshd is sure to know PerSourcePenalties, which came with OpenSSH 9.8.
penalties: false
