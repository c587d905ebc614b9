files:
  # On top, ahead of any `sufficient` line.
  /etc/pam.d/sshd: {template: pam.j2, block: top, guard: true}
