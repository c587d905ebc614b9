"""Who may mount what, and the program that mounts it, run on real mounts in a namespace of its own."""

import json
import subprocess
from ipaddress import IPv4Network

import pytest

from clustertool.render.views.storage import StorageView
from clustertool.resources import ROLES


def test_an_export_admits_exactly_the_nodes_that_mount_it(cluster_with):
    storage = {"/opt/apps": {"server": "boot", "read_only": True, "writers": ["eslogin"]}}
    cluster = cluster_with("n[1-1000]", storage=storage)
    (export,) = StorageView(cluster).exports("boot")
    readers = {str(address) for subnet in export.clients["reads"] for address in IPv4Network(subnet)}
    assert readers == {node.address for node in cluster.groups["compute"]}
    assert len(export.clients["reads"]) < 20
    assert export.clients["writes as root"] == ["10.10.1.11"]


def test_each_node_mounts_from_the_address_on_its_own_network(cluster_with):
    cluster = cluster_with(storage={"/home": {"server": "boot", "path": "/srv/home"}})
    view = StorageView(cluster)
    assert {
        name: [each.what for each in view.mounts(node.mounter)] for name, node in cluster.nodes.items()
    } == {
        "boot": ["/srv/home"],
        "sdb": [],
        "login1": ["10.10.1.2:/srv/home"],
        "n1": ["10.10.16.2:/srv/home"],
        "n2": ["10.10.16.2:/srv/home"],
    }


@pytest.mark.parametrize("point", ["/home", "/opt/my-apps", "/a.b/c_d/e+f@g"])
def test_units_are_named_as_systemd_expects(cluster_with, point):
    cluster = cluster_with(storage={point: {"source": "mds@o2ib:/fs", "type": "lustre"}})
    (mount,) = StorageView(cluster).mounts(cluster.nodes["n1"].mounter)
    assert (
        mount.unit
        == subprocess.check_output(["systemd-escape", "-p", "--suffix=mount", point], text=True).strip()
    )


def test_only_a_node_whose_root_may_write_makes_folders(cluster_with):
    storage = {
        "/home": {"server": "boot"},
        "/work": {"source": "filer:/work", "variable": "WORK"},
        "/scratch": {"source": "filer:/scratch", "variable": "SCRATCH", "writers": ["eslogin"]},
    }
    cluster = cluster_with(storage=storage, users={"ann": {"uid": 2001}})
    view = StorageView(cluster)
    made = {name: [each["path"] for each in json.loads(view.folders_json(name))] for name in cluster.nodes}
    assert made == {"boot": ["/home/ann"], "sdb": [], "login1": ["/scratch/ann"], "n1": [], "n2": []}


@pytest.mark.parametrize(
    ("before", "action", "said"),
    [
        ("true", "validate", ""),
        ("touch data/keys", "validate", "would hide"),
        ("mount -t tmpfs f:/a data && touch data/keys", "validate", ""),
        ("true", "check", "is not mounted"),
        ("mount -t tmpfs -o ro f:/a data", "check", ""),
        ("mount -t tmpfs f:/a data", "check", "is not mounted ro"),
        ("mount -t tmpfs -o ro other:/a data", "check", "is other:/a, not f:/a"),
    ],
)
def test_the_mount_program(tmp_path, before, action, said):
    (tmp_path / "data").mkdir()
    (tmp_path / "list").write_text(f"data.mount {tmp_path}/data nfs f:/a ro\n")
    command = [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        f'{before}; sh "$0" {action} list',
        ROLES / "mounts/files/mounts",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (int(bool(said)), "")
    assert said in done.stdout
