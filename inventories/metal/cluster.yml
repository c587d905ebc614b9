# The lab example, with compute nodes that are blank QEMU machines behind simulated BMCs:
#   clustertool deploy && clustertool power on @compute
version: 1
name: metal
target: lab
lab: {machines: qemu}       # nodes that boot from the network are machines; the others are containers

networks:
  login:   {subnet: 10.10.1.0/24}
  compute: {subnet: 10.10.16.0/20}

groups:
  compute:
    boot: ram               # or nfs, or disk
    cpus: 1                 # Slurm needs the sizes of nodes that it has not seen yet
    sockets: 1
    threads: 1
    memory: 1G

nodes:
  boot:   {groups: [boot],    addresses: {login: 10.10.1.2, compute: 10.10.16.2}}
  sdb:    {groups: [sdb],     addresses: {login: 10.10.1.3, compute: 10.10.16.3}}
  login1: {groups: [eslogin], addresses: {login: 10.10.1.11}}
  nid00001:
    groups: [compute]
    addresses: {compute: 10.10.17.1}
    macs: macs.csv          # columns name, mac; `clustertool discover` fills in those that are missing
    bmc: {uefi: false}      # BIOS
  nid00002:
    groups: [compute]
    addresses: {compute: 10.10.17.2}
    macs: macs.csv
    bmc: {uefi: true}

roles:
  compute: [motd]

storage:
  /home:     {server: boot}
  /opt/apps: {server: boot, read_only: true, writers: [eslogin]}

users:
  user1:  {uid: 2001, accounts: [physics]}
  user2:  {uid: 2002, accounts: [chemistry]}
  staff1: {uid: 2003, accounts: [physics, chemistry], admin: true}

slurm:
  accounts:
    physics:   {description: Physics}
    chemistry: {description: Chemistry}
