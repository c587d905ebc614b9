"""A virtual login's definition, given to a real libvirt in one container. The guest is not booted."""

from xml.etree import ElementTree

import pytest

from clustertool.model.load import load_cluster
from tests.support.one_node import container_with, give, roles_of, validate

pytestmark = pytest.mark.slow

CLUSTER = """
version: 1
name: demo
target: hardware
networks:
  login:   {subnet: 10.10.1.0/24}
  compute: {subnet: 10.10.16.0/20}
nodes:
  head: {groups: [boot, sdb], addresses: {login: 10.10.1.2, compute: 10.10.16.2}}
  n1:   {groups: [compute], addresses: {compute: 10.10.17.1}}
  vlogin1:
    virtual_login: itar
    host: {node: head, memory: 128}
    addresses: {login: 10.10.1.21, compute: 10.10.16.21}
user_groups: {itar: {gid: 3002}}
protected: {itar: {mount: /protected, server: head, group: itar}}
notify: {webhook: "http://127.0.0.1/"}
"""
BRIDGES = """
ip address flush dev lo scope global
for each in outer:10.10.1.2/24 inner:10.10.16.2/20; do
    ip link add "${each%:*}" up type bridge
    ip address add "${each#*:}" dev "${each%:*}"
done
"""
# A container has no KVM, and leaves libvirt no cgroups or namespaces to confine a guest with.
START_LIBVIRT = """
sed -i 's/type="kvm"/type="qemu"/; /host-passthrough/d' /etc/clustertool/guests/vlogin1.xml
cat >>/etc/libvirt/qemu.conf <<END
cgroup_controllers = []
namespaces = []
remember_owner = 0
max_core = 0
END
{ virtlogd -d && libvirtd -d; } >/dev/null 2>&1
"""


def test_libvirt_takes_the_guest(tmp_path):
    (role,) = roles_of(tmp_path, CLUSTER, "head", ["guests"])
    (check,) = role.checks
    with container_with(tmp_path, role.packages, "--cap-add=NET_ADMIN", "--device=/dev/net/tun") as host:
        host.root("ip address add 10.10.1.2/24 dev lo; ip address add 10.10.16.2/20 dev lo")
        assert "put 10.10.16.2 on a bridge" in validate(host, role).stderr
        host.root(BRIDGES)
        checked = validate(host, role)
        assert (checked.returncode, "vlogin1.xml validates" in checked.stderr) == (0, True), checked.stderr
        give(host, [role])
        host.root(START_LIBVIRT)
        assert "define vlogin1" in host.root(check.command, check=False).stdout
        host.root(check.fix[1])
        host.root("virsh suspend vlogin1")
        host.root(check.command)

        ports = ElementTree.fromstring(host.root("virsh dumpxml vlogin1").stdout).findall(".//interface")
        assert [port.find("source").get("bridge") for port in ports] == ["inner", "outer"]
        assert (
            ports[0].find("mac").get("address") == load_cluster(tmp_path / "cluster.yml").nodes["vlogin1"].mac
        )

        disk = "stat -c %i /var/lib/libvirt/images/vlogin1.qcow2"
        before = host.root(disk).stdout
        host.root("virsh destroy vlogin1")
        assert host.root(check.command, check=False).stdout == "start vlogin1\n"
        host.root(check.fix[1])
        assert host.root(disk).stdout == before
