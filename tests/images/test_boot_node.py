"""Images on a boot node that two admins share."""

import json
import shutil

import pytest

from clustertool.deploy.boot_server import BootServer
from clustertool.errors import ClustertoolError
from clustertool.model.load import load_cluster
from clustertool.workflows.changes import fleet_of
from clustertool.workflows.images import outdated
from tests.support.fleet import SshFleet
from tests.support.images import Workshop


@pytest.fixture
def boot_node(built, monkeypatch):
    """With no way to a mirror, so builds have only the cache."""
    with SshFleet(names=["boot"], private=["/var/lib/clustertool", "/srv/clustertool"]) as fleet:
        for name in ("CLUSTERTOOL_SSH_CONFIG", "CLUSTERTOOL_RUNTIME_DIR"):
            monkeypatch.setenv(name, fleet.env[name])
        yield fleet


def admin(folder):
    workshop = Workshop(folder)
    workshop.edit("target: lab", "target: hardware")
    return workshop


def with_boot_node(workshop, function):
    cluster = load_cluster(workshop.directory / "cluster.yml")
    with fleet_of(cluster) as fleet:
        return function(cluster, fleet)


def build(workshop):
    done = workshop.image("build", "--json")
    (outcome,) = json.loads(done.stdout)["images"]
    return outcome["id"], outcome["result"], done.stderr


def test_the_life_of_an_image(boot_node, tmp_path):
    first, second = admin(tmp_path / "first"), admin(tmp_path / "second")
    store = boot_node.root("boot") / "srv/clustertool/images"
    assert with_boot_node(first, outdated) == ["compute"]
    old, _, _ = build(first)
    assert with_boot_node(first, outdated) == []

    second.env["CLUSTERTOOL_CACHE"] = str(tmp_path / "empty cache")
    assert build(second) == (old, "unchanged", "")
    assert not (tmp_path / "empty cache").exists()

    first.add("time: {zone: Asia/Tokyo}")
    assert with_boot_node(first, outdated) == []
    new, result, progress = build(first)
    assert result == "built"
    assert "Installing" not in progress
    assert "initrd" not in progress
    assert (store / new / "initrd").samefile(store / old / "initrd")
    assert first.image("shell", "compute", "--", "readlink", "/etc/localtime").stdout.endswith("Tokyo\n")

    assert "wanted: nid[00001-00002]" in first.image("rm", "compute", status=1).stderr
    with_boot_node(first, lambda *reach: BootServer(*reach).assign(["nid00002"], f"compute@{old}"))
    assert "assigned: nid00002" in first.image("rm", old, status=1).stderr
    with_boot_node(first, lambda *reach: BootServer(*reach).assign(["nid00002"], None))
    first.edit("  nid00001:\n", f"  nid00001:\n    image: compute@{old}\n")
    assert "pinned: nid00001" in first.image("rm", f"compute@{old}", status=1).stderr
    assert first.image("rm", "--unused").stdout == "No image is unused.\n"

    assert build(second)[:2] == (old, "reused")
    assert second.image("rm", "--unused").stdout == f"compute@{new} removed\n"
    assert sorted(path.name for path in store.iterdir()) == sorted([old, "current"])

    shutil.rmtree(store / old)
    with pytest.raises(
        ClustertoolError, match=f"nid00001: pinned to compute@{old}, which boot does not have"
    ):
        with_boot_node(first, outdated)
