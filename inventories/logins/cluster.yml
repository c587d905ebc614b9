# The lab example with on-demand logins: `ssh -p 2222 user1@login1` lands in a container of your own.
version: 1
name: demo
target: lab                 # lab: containers on this machine; hardware: real nodes, over SSH

networks:
  login:   {subnet: 10.10.1.0/24}
  compute: {subnet: 10.10.16.0/20}

nodes:
  boot:   {groups: [boot],    addresses: {login: 10.10.1.2, compute: 10.10.16.2}}
  sdb:    {groups: [sdb],     addresses: {login: 10.10.1.3, compute: 10.10.16.3}}
  login1: {groups: [eslogin], addresses: {login: 10.10.1.11}, mac: 52:54:00:12:34:56}
  vlogin1: {virtual_login: itar, addresses: {login: 10.10.1.21}}    # on hardware, add a `host`
  nid[00001-00002]:
    groups: [compute]
    addresses: {compute: 10.10.17.1}    # the first node's; the others count up
    macs: macs.csv                      # columns name, mac

roles:                                  # the site's own, from roles/ beside this file
  compute: [motd]

storage:                                # NFS on hardware; the lab's containers share volumes
  /home:     {server: boot, groups: [sdb, eslogin, compute]}
  /work:     {server: boot, variable: WORK}
  /scratch:  {server: boot, variable: SCRATCH, groups: [sdb, eslogin, compute]}
  /opt/apps: {server: boot, read_only: true, writers: [eslogin]}

users:
  user1:  {uid: 2001, accounts: [physics]}
  user2:  {uid: 2002, accounts: [chemistry], groups: [builders]}
  user3:  {uid: 2004, accounts: [physics], shell: /bin/zsh}
  user4:  {uid: 2005, accounts: [physics], shell: /bin/tcsh}
  staff1: {uid: 2003, accounts: [physics, chemistry], groups: [builders, itar], admin: true}
user_groups:
  builders: {gid: 3001}
  itar:     {gid: 3002}

packages:
  install: {all: [rsync]}

slurm:
  partitions:
    normal:      {max_time: 48:00:00}
    development: {max_time: 2:00:00}
    staff:       {}
    secure:      {}
  qos:
    high: {priority: 10, max_time: 4:00:00, accounts: [physics]}
  reservations:
    maintenance: {start: 2040-01-10T08:00, duration: 8:00:00, maintenance: true}
  scheduling: true                      # fair share by account, and backfill
  policy:                               # the submit filter
    partitions: {staff: {groups: [clusteradmin]}}
    extensions: {user1: {max_time: 7-0, partitions: [normal]}}
    check_accounts: true
    file_systems: [/home, /scratch]
    ssh_keys: true
  idev: true
  ibrun: true
  pbs_commands: true                    # qsub, qstat and qdel
  accounts:
    physics:   {description: Physics}
    chemistry: {description: Chemistry}

environment:
  variables:
    CLUSTER_NAME: demo
    OMP_NUM_THREADS: 1
  aliases:
    sq: squeue --me
  named:                                # each is a command that switches to it; the first is the default
    tacc_env: {mask: [/etc/profile.d/cray-pe.sh]}
    cray_env: {marker: ~/.use_cray_modules, variables: {PE_ENV: GNU}, modules: [gcc]}
  modules:
    default: [gcc, mpich]
    compilers: {gcc: {}, gcc/12: {languages: [c]}}    # the distribution's, and an older one
    mpi: {mpich: {}}
    compilers_on: [eslogin]

jails:                                  # on login1; `clustertool jail refresh` makes their trees
  open:       {group: builders}
  restricted: {group: itar, restricted: true}

logins:
  resources:
    small: {limit: {cpu: 300m, memory: 250Mi}}
    large: {limit: {cpu: 2, memory: 4G}}
  volumes:
    timezone: {path: /etc/localtime, read_only: true}
  classes:
    development:                        # long sessions, and an early end once they are over
      resources: large
      volumes: [timezone]
      timeouts: {soft: 10m, hard: 7d, warning: 1h}
    launch:                             # starts production jobs
      resources: small
      storage: [/work, /opt/apps]
      timeouts: {soft: 5m, hard: 2h, warning: 5m}
    monitoring:                         # scripts that ask often, so it stays up; it sees no shared data
      resources: small
      storage: []
      timeouts: {soft: 1d}
    batch:                              # work started by cron elsewhere
      resources: small
      timeouts: {soft: 30s}
  brokers:
    main:       {node: login1, port: 2222, class: development}
    launch:     {node: login1, port: 2223, class: launch, audience: {groups: [clusteradmin]}}
    monitoring: {node: login1, port: 2224, class: monitoring, audience: {groups: [clusteradmin]}}
    batch:      {node: login1, port: 2225, class: batch, audience: {users: [user2], groups: [itar]}}

protected:                              # `clustertool otp enrol staff1` opens vlogin1 to that user
  itar: {mount: /protected, server: boot, group: itar, partitions: [secure], accounts: [physics]}
notify:                                 # the lab sends nothing: see /var/log/clustertool-notices on boot
  mail: {to: ops@example.org, relay: smtp.example.org}
