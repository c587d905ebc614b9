remember:
  deploy_login: {adopt: 'echo "${SUDO_USER:-}" | grep -vx root || true', default: root}
files:
  # On top, ahead of any `sufficient` line.
  /etc/pam.d/sshd: {template: pam.j2, block: top, guard: true}
