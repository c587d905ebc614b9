# After TACC's Lonestar 5: 1,252 compute nodes of 24 cores on a private fabric, with boot and SDB
# nodes on both networks and login nodes outside it. Addresses, memory sizes, GPUs, switches, queues
# and users are examples. The lab takes the first node of each range.
version: 1
name: lonestar5
target: lab
lab: {nodes_per_range: 1}

networks:
  login: {subnet: 10.30.1.0/24}
  aries: {subnet: 10.128.0.0/20}

groups:
  compute:  {cpus: 24, sockets: 2, threads: 1, memory: 63000}
  gpu:      {gpus: "k40:1"}
  largemem: {memory: 500G}

nodes:
  boot: {groups: [boot], addresses: {login: 10.30.1.2, aries: 10.128.0.2}}
  sdb:  {groups: [sdb],  addresses: {login: 10.30.1.3, aries: 10.128.0.3}}
  login[1-3]: {groups: [eslogin], addresses: {login: 10.30.1.11}}

  nid[00001-00384]: {groups: [compute],           addresses: {aries: 10.128.1.1}, switch: group0}
  nid[00385-00768]: {groups: [compute],           addresses: {aries: 10.128.3.1}, switch: group1}
  nid[00769-01152]: {groups: [compute],           addresses: {aries: 10.128.5.1}, switch: group2}
  nid[01153-01228]: {groups: [compute],           addresses: {aries: 10.128.7.1}, switch: group3}
  nid[01229-01244]: {groups: [compute, gpu],      addresses: {aries: 10.128.8.1}, switch: group3}
  nid[01245-01252]: {groups: [compute, largemem], addresses: {aries: 10.128.9.1}, switch: group3}

users:
  user1:  {uid: 2001, accounts: [astronomy]}
  user2:  {uid: 2002, accounts: [genomics]}
  staff1: {uid: 2003, accounts: [staff], admin: true}

slurm:
  partitions:
    normal:      {nodes: "@compute!@gpu!@largemem", max_time: 48:00:00, default: true}
    development: {nodes: "nid[00001-00032]", max_time: 2:00:00, settings: {MaxNodes: 11}}
    gpu:         {nodes: "@gpu", max_time: 24:00:00}
    largemem:    {nodes: "@largemem", max_time: 48:00:00}
  accounts:
    research:  {description: Allocated projects, share: 90}
    astronomy: {parent: research}
    genomics:  {parent: research}
    staff:     {share: 10}
  switches:
    fabric: group[0-3]

nat:
  outbound:
    - {to: 192.0.2.10, ports: [27000-27009]}    # a licence server

environment:
  variables: {TACC_SYSTEM: ls5}
