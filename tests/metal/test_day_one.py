"""One deploy, from a head node and blank machines."""

import json

import pytest

from tests.support.jobs import as_user

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

CLUSTER = """
version: 1
name: dayone
target: lab
lab: {machines: qemu}
networks:
  compute: {subnet: 10.10.16.0/20}
nodes:
  head: {groups: [boot, eslogin], addresses: {compute: 10.10.16.2}}
  sdb:  {groups: [sdb], addresses: {compute: 10.10.16.3}, boot: disk, mac: "52:54:00:00:00:03", memory: 1G}
  n1:
    groups: [compute]
    addresses: {compute: 10.10.17.1}
    boot: ram
    mac: "52:54:00:00:01:01"
    cpus: 1
    sockets: 1
    threads: 1
    memory: 1G
    bmc: {uefi: false}
storage:
  /home: {server: head}
  /work: {server: sdb, path: /srv/work, groups: [compute], variable: WORK}
  /data: {server: sdb, groups: [compute], read_only: true}
  /apps: {server: sdb, groups: [], writers: [compute]}
users:
  user1: {uid: 2001}
"""


def test_one_deploy_installs_the_service_node_and_leaves_compute_nodes_pending(own_metal):
    lab = own_metal(text=CLUSTER)
    report = json.loads(lab.clustertool("deploy", "--yes", "--json", timeout=1500).stdout)
    assert [each["nodes"] for each in report["pending"]] == ["n1"]
    assert lab.power_states("sdb,n1") == {"sdb": "on", "n1": "off"}
    assert lab.ssh("sdb", "findmnt -no FSTYPE /").stdout == "ext4\n"
    assert not lab.boot_state("sdb").armed
    assert "Pending: n1" in lab.clustertool("plan").stdout

    lab.boot("n1")
    as_user(lab, "user1", "srun sh -c 'hostname >/work/user1/ran'")
    assert lab.ssh("sdb", "cat /srv/work/user1/ran; stat -c %U /work/user1/ran").stdout == "n1\nuser1\n"
    assert "In sync: head,n1,sdb" in lab.clustertool("plan").stdout

    # The kernel's NFS server holds to the file even against a node's root.
    assert "Permission denied" in lab.ssh("n1", "cat /work/user1/ran", check=False).stderr
    mount = "mount -o nosharecache,rw 10.10.16.3:/data /mnt && touch /mnt/x"
    assert "Read-only file system" in lab.ssh("n1", mount, check=False).stderr

    lab.ssh("n1", "mkdir /apps/stage && echo x >/apps/stage/file && mv /apps/stage/file /apps/")
    assert lab.ssh("sdb", "stat -c %U /apps/file").stdout == "root\n"

    lab.cut_power("n1")
    silent = lab.clustertool("plan", check=False)
    assert (silent.returncode, "Unknown: n1" in silent.stdout) == (1, True)
