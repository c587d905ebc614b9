sshd: sshd
manager: NetworkManager
packages: [NetworkManager]
