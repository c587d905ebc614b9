sshd: sshd
# The version of OpenSSH depends on the minor release.
penalties: probe
