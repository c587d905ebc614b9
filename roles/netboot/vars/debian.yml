sshd: ssh
manager: systemd-networkd
packages: []
