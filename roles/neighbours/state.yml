files:
  /etc/sysctl.d/60-clustertool-neighbours.conf: {template: sysctl.conf.j2}
checks:
  the neighbour table has room for every node:
    # A container has no such setting: the table is its host's.
    command: >-
      limit=/proc/sys/net/ipv4/neigh/default/gc_thresh3;
      [ ! -w $limit ] || [ "$(cat $limit)" -ge {{ network.neighbour_limit }} ]
    fix: /usr/lib/systemd/systemd-sysctl /etc/sysctl.d/60-clustertool-neighbours.conf
