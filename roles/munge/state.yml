packages: [munge]
secrets:
  munge_key: {generate: key, adopt: cat /etc/munge/munge.key 2>/dev/null || true}
files:
  /etc/munge/munge.key: {secret: munge_key, owner: munge, group: munge, restart: munge, keep: true}
services: {munge: running}
