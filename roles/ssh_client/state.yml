packages: ["{{ distro.packages }}"]
remember:
  deploy_login: {adopt: 'echo "${SUDO_USER:-}" | grep -vx root || true', default: root}
files:
  /usr/local/libexec/clustertool/is-admin: {source: is-admin, mode: "0755"}
  /etc/ssh/ssh_config.d/10-clustertool.conf: {template: ssh_config.j2}
validate:
  - ssh -G -F {{ staged }}/etc/ssh/ssh_config.d/10-clustertool.conf localhost >/dev/null
