files:
  /etc/motd: {template: motd.j2}
