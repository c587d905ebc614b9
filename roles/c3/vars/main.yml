packages: [python3, python3-asyncssh, python3-clustershell]
