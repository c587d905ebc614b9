"""Shared file systems among containers."""

FILE = """
version: 1
name: shares
target: lab
networks:
  only: {subnet: 10.213.7.0/24}
nodes:
  filer:  {addresses: {only: 10.213.7.1}, groups: [boot]}
  writer: {addresses: {only: 10.213.7.2}, groups: [readers, writers]}
  reader: {addresses: {only: 10.213.7.3}, groups: [readers]}
storage:
  /opt/apps: {server: filer, path: /export/apps, groups: [readers], read_only: true, writers: [writers]}
  /opt/apps/data: {source: "mds@tcp:/data", type: lustre, groups: [readers]}
"""
DAC_READ_SEARCH = 1 << 2


def test_storage_is_shared_as_declared_and_a_change_keeps_the_disks(own_lab):
    lab = own_lab(text=FILE)
    lab.up()
    lab.ssh("writer", "echo 1 >/opt/apps/one && echo 2 >/opt/apps/data/two && echo 3 >/home/three")
    assert lab.ssh("reader", "cat /opt/apps/one /opt/apps/data/two /home/three").stdout == "1\n2\n3\n"
    assert "Read-only" in lab.ssh("reader", "touch /opt/apps/mine", check=False).stderr
    lab.ssh("reader", 'touch /opt/apps/data/mine /root/kept && test -z "$(ls /.lab/storage)"')
    lab.ssh("filer", "test -e /opt/apps/one && test -e /home/three && rm /export/apps/one")
    assert not int(lab.ssh("filer", "grep CapBnd /proc/self/status").stdout.split()[1], 16) & DAC_READ_SEARCH

    lab.edit(lambda file: file["storage"]["/opt/apps"].update(writers=["readers"]))
    assert "Starting reader\n" in lab.up().stderr
    lab.ssh("reader", "test -e /root/kept && test -e /opt/apps/data/two && touch /opt/apps/mine")
