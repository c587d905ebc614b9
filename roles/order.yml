# The built-in roles, in order. A stage finishes on every node before the next starts.
- {stage: base, role: repositories, groups: [boot, sdb, eslogin, compute]}
- {stage: base, role: hosts, groups: [boot, sdb, eslogin, compute]}
- {stage: base, role: slurm_user, groups: [boot, sdb, eslogin, compute], when: slurm.controller}
- {stage: base, role: users, groups: [boot, sdb, eslogin, compute]}
- {stage: base, role: ssh_trust, groups: [boot, sdb, eslogin, compute]}
- {stage: base, role: ssh_client, groups: [boot, sdb, eslogin, compute]}
- {stage: base, role: sshd, groups: [boot, sdb, eslogin, compute]}
- {stage: base, role: admins_only, groups: [boot, sdb, compute], when: "'eslogin' not in node.groups"}

- {stage: network, role: interfaces, groups: [boot, sdb, eslogin, compute], when: node.interfaces}
- {stage: network, role: neighbours, groups: [boot, sdb, eslogin, compute], when: network.neighbours > 128}
- {stage: network, role: firewalld, groups: [boot, sdb, eslogin, compute], when: "node.os == 'el9'"}
- {stage: network, role: nat, groups: [boot], when: node.name == network.nat_node}
- {stage: network, role: routes, groups: [boot, sdb, eslogin, compute], when: network.routes(node.addresses)}
- {stage: network, role: time, groups: [boot, sdb, eslogin, compute]}

# Before Slurm, which needs the driver of a declared GPU.
- {stage: software, role: software, groups: [boot, sdb, eslogin, compute], when: cluster.packages.install}

# Everything that a Slurm daemon reads lands here, on every node, before any of them restarts.
- {stage: munge, role: munge, groups: [boot, sdb, eslogin, compute], when: slurm.controller}
- {stage: munge, role: slurm_config, groups: [boot, sdb, eslogin, compute], when: slurm.controller}
- {stage: munge, role: job_hooks, groups: [compute], when: slurm.controller}
- {stage: munge, role: job_grace, groups: [compute], when: slurm.controller}
- {stage: munge, role: job_ssh, groups: [compute], when: slurm.controller}
- {stage: munge, role: job_selinux, groups: [compute], when: "slurm.controller and node.os == 'el9'"}

- {stage: database, role: database, groups: [sdb], when: node.name == slurm.controller}
- {stage: database, role: slurm_upgrade, groups: [sdb], when: node.name == slurm.controller and cluster.slurm.version}
- {stage: slurmdbd, role: slurmdbd, groups: [sdb], when: node.name == slurm.controller}
- {stage: slurmctld, role: slurmctld, groups: [sdb], when: node.name == slurm.controller}
- {stage: slurmctld, role: slurm_accounts, groups: [sdb], when: node.name == slurm.controller}
- {stage: slurmd, role: slurmd, groups: [compute], when: slurm.controller}

- {stage: rest, role: slurm_commands, groups: [boot, sdb, eslogin, compute], when: slurm.controller and cluster.slurm.version}
- {stage: rest, role: environment, groups: [eslogin, compute]}
- {stage: rest, role: c3, groups: [boot, eslogin]}
