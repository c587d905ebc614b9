"""Who may mount what, and the program that mounts it, run on real mounts in a namespace of its own."""

import json
import subprocess
from ipaddress import IPv4Network

import pytest

from clustertool.deploy.records import Records
from clustertool.deploy.rendering import renderer_without_secrets
from clustertool.render.views.storage import StorageView
from clustertool.resources import ROLES


@pytest.fixture
def run_mounts(tmp_path):
    """Runs a script in which `mounts` acts on the folder `data`. It does its own mounting, for systemd."""

    def run(entry, script):
        for folder in ("data", "other"):
            (tmp_path / folder).mkdir()
        (tmp_path / "systemctl").symlink_to("/bin/true")
        (tmp_path / "list").write_text(f"data.mount {tmp_path}/data {entry}\n")
        script = f'mounts() {{ PATH=$PWD:$PATH sh "$0" "$1" list; }}; {script}'
        command = ["unshare", "--mount", "sh", "-ec", script, ROLES / "mounts/files/mounts"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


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
def test_the_mount_program(run_mounts, before, action, said):
    done = run_mounts("nfs f:/a ro", f"{before}; mounts {action}")
    assert (done.returncode, done.stderr) == (int(bool(said)), "")
    assert said in done.stdout


@pytest.mark.parametrize(
    ("entry", "before", "is_right"),
    [
        ("none {}/other bind", "mount --bind other data", True),
        ("none {}/other bind", "mount -t tmpfs disk data", False),
        ("none {}/absent bind", "mount -t tmpfs disk data", False),
        ("lustre mds@tcp:/fs rw", "mount -t tmpfs disk data", False),
        ("tmpfs scratch rw", "mount -t tmpfs disk data", True),
    ],
)
def test_a_local_disk_does_not_pass_for_the_shared_one(run_mounts, tmp_path, entry, before, is_right):
    done = run_mounts(entry.format(tmp_path), f"{before}; mounts check")
    assert (done.returncode, done.stderr, "is disk, not" in done.stdout) == (not is_right, "", not is_right)


def test_read_only_is_set_and_lifted_for_that_mount_alone(run_mounts):
    """As two NFS mounts from one of the server's disks do, these share a superblock."""
    script = """
        mount -t tmpfs -o nosuid f:/a other; mount --bind other data
        mounts mount; mounts check; touch other/job; findmnt -no VFS-OPTIONS data
        sed -i 's/ro$/rw/' list
        mounts mount; touch data/job; findmnt -no VFS-OPTIONS data
    """
    done = run_mounts("nfs f:/a ro", script)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line[:9] for line in done.stdout.split()] == ["ro,nosuid", "rw,nosuid"]


def test_what_else_is_mounted_there_is_not_made_read_only(run_mounts):
    done = run_mounts("nfs f:/a ro", "mount -t tmpfs disk data; mounts mount; touch data/job")
    assert (done.returncode, done.stderr) == (0, "")


def test_alike_nodes_share_one_rendering_of_their_mounts_and_users(site):
    cluster = site.load("storage: {/home: {server: head}}")
    renderer = renderer_without_secrets(cluster, Records(), cluster.nodes.values())
    shared = set(renderer.bundle(cluster.nodes["n01"])) & set(renderer.bundle(cluster.nodes["n02"]))
    assert {"mounts", "users"} <= {role.name for role in shared}
