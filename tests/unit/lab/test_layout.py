import pytest

from clustertool.errors import UsageError
from clustertool.lab.layout import lay_out, place_of
from tests.support.lab import Lab

HEADER = """
version: 1
name: demo
target: hardware
networks:
  login: {subnet: 10.0.1.0/29}
  compute: {subnet: 10.0.2.0/29}
nodes:
"""


def cluster_of(nodes, folder):
    return Lab.from_text(HEADER + nodes, folder).cluster


def test_the_controller_stays_off_the_network_behind_the_boot_node(tmp_path):
    layout = lay_out(Lab.copy_of("lab", tmp_path).cluster)
    assert layout.controller == {"login": "10.10.1.254/24"}
    assert {name: (node.ssh_address, node.jump) for name, node in layout.nodes.items()} == {
        "boot": ("10.10.1.2", None),
        "sdb": ("10.10.1.3", None),
        "login1": ("10.10.1.11", None),
        "nid00001": ("10.10.17.1", "boot"),
        "nid00002": ("10.10.17.2", "boot"),
    }


def test_a_single_network_is_entered_directly_at_a_free_address(tmp_path):
    nodes = """
  head: {groups: [boot, sdb, eslogin], addresses: {compute: 10.0.2.6}}
  n[1-2]: {groups: [compute], addresses: {compute: 10.0.2.4}}
"""
    layout = lay_out(cluster_of(nodes, tmp_path))
    assert layout.controller == {"compute": "10.0.2.3/29"}
    assert {node.jump for node in layout.nodes.values()} == {None}


def test_a_full_subnet_is_named(tmp_path):
    nodes = "  n[1-6]: {addresses: {login: 10.0.1.1}}\nlab: {nodes_per_range: 6}\n"
    with pytest.raises(UsageError, match=r"login \(10.0.1.0/29\) has no address left"):
        lay_out(cluster_of(nodes, tmp_path))


def test_a_lab_belongs_to_its_folder_by_whatever_path(tmp_path):
    nodes = "  n1: {addresses: {login: 10.0.1.1}}\n"
    first, second = (place_of(cluster_of(nodes, tmp_path / name)) for name in ("a", "b"))
    (tmp_path / "link").symlink_to("a")
    assert first.id != second.id
    assert place_of(Lab(tmp_path / "link").cluster) == first
