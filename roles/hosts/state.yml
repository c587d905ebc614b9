files:
  # On top, so that a node's name is not the loopback address that installers give it.
  /etc/hosts: {template: hosts.j2, block: top}
checks:
  the host name is the node's name:
    command: read -r name </proc/sys/kernel/hostname; [ "${name%%.*}" = {{ node.name | quote }} ]
    fix: hostnamectl set-hostname {{ node.name | quote }}
