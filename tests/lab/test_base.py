"""What the lab does not rehearse, rendered for hardware and handed to the real programs on a lab node."""

import io
import re
import subprocess
import tarfile

import pytest

from tests.support.lab import Lab

NODE = "nid00002"
HARDWARE = """
version: 1
name: metal
target: hardware
networks:
  compute: {subnet: 10.77.0.0/16, mtu: 1400}
  storage: {subnet: 10.78.0.0/16}
nodes:
  head: {groups: [boot, sdb], addresses: {compute: 10.77.9.1}}
  n[001-200]:
    groups: [compute]
    addresses: {compute: 10.77.0.1, storage: 10.78.0.1}
    interfaces:
      test0: {network: compute}
      bond0: {type: bond, members: [slot0, slot1], bond_mode: 802.3ad}
      bond0.7: {type: vlan, parent: bond0, vlan: 7, network: storage}
packages:
  proxy: http://10.77.9.9:3128
  repositories:
    site: {url: "http://10.77.9.9/debian", components: [main, extra]}
  pins: {munge: "0.*"}
"""


@pytest.fixture
def install(lab, tmp_path):
    """Copies the rendered files of n002 that match a pattern onto the lab's node."""
    Lab.from_text(HARDWARE, tmp_path).clustertool("render", "n002", "--out", "out")
    root, installed = tmp_path / "out/n002", []

    def copy(pattern):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path in root.glob(pattern):
                installed.append(f"/{path.relative_to(root)}")
                archive.add(path, path.relative_to(root))
        subprocess.run(lab.ssh_command(NODE, "tar -xC /"), input=packed.getvalue(), check=True)

    yield copy
    lab.ssh(NODE, f"rm {' '.join(installed)}")


def test_networkd_configures_declared_interfaces(lab, install):
    install("etc/systemd/network*/*")
    try:
        lab.ssh(NODE, "ip link add test0 type veth peer name test1 && ip link set test1 up")
        lab.ssh(NODE, "systemctl start systemd-networkd")
        shown = lab.wait_until(NODE, "ip address show test0 | grep -B9 'inet 10.77.0.2/16'").stdout
        assert "mtu 1400" in shown
        # networkd names the file and line of whatever it does not understand.
        assert not re.findall(
            r"/etc/systemd/\S+:\d+: .*", lab.ssh(NODE, "journalctl -u systemd-networkd").stdout
        )
    finally:
        lab.ssh(
            NODE,
            "systemctl stop 'systemd-networkd*'; ip link delete test0; ip link delete bond0",
            check=False,
        )


def test_apt_reads_repositories_proxy_and_pins(lab, install):
    install("etc/apt/*/*")
    sources = lab.ssh(NODE, "apt-get update --print-uris").stdout
    assert "http://10.77.9.9/debian/dists/trixie/extra/" in sources
    assert "http://10.77.9.9:3128" in lab.ssh(NODE, "apt-config dump Acquire::http::Proxy").stdout
    assert " 1001" in lab.ssh(NODE, "apt-cache policy munge").stdout
