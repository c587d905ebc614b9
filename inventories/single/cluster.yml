# One head node for every service, on one network.
version: 1
name: single
target: lab

networks:
  cluster: {subnet: 10.20.0.0/24}

nodes:
  head: {groups: [boot, sdb, eslogin], addresses: {cluster: 10.20.0.2}}
  node[01-02]:
    groups: [compute]
    addresses: {cluster: 10.20.0.11}

users:
  user1:  {uid: 2001}
  user2:  {uid: 2002}
  staff1: {uid: 2003, admin: true}
