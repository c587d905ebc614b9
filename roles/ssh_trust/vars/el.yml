sshd: sshd
# ssh-keysign is setgid here, not setuid.
host_key_mode: "0640"
host_key_group: ssh_keys
