sshd: ssh
host_key_mode: "0600"
host_key_group: root
