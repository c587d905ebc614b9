import pytest

from clustertool.c3 import inventory
from clustertool.errors import ClustertoolError

CLUSTER = """\
version: 1
name: demo
target: {target}
networks: {{lan: {{subnet: 127.9.0.0/16}}}}
nodes:
  boot: {{groups: [boot, sdb], addresses: {{lan: 127.9.0.2}}}}
  n[1-4]: {{groups: [compute], addresses: {{lan: 127.9.1.1}}}}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "SYSTEM_CONF", str(tmp_path / "system.conf"))

    def from_here(option=None, **variables):
        environment = {"CLUSTERTOOL_SSH_CONFIG": "/dev/null", **variables}
        return inventory.load_inventory(option, False, str(tmp_path), environment)

    return from_here


def conf(name, stamp=""):
    return f"{stamp}\ncluster {name} {{\nlocalhost\nn1\n}}\n"


def test_order_of_sources(load, tmp_path):
    with pytest.raises(ClustertoolError, match="neither"):
        load()
    for name in ("option", "first", "second", "system"):
        (tmp_path / f"{name}.conf").write_text("\ufeff" + conf(name))
    assert list(load("option.conf", C3_CONF="first.conf").clusters) == ["option"]
    assert list(load(C3_CONF="first.conf", CLUSTERTOOL_FILE="second.conf").clusters) == ["first"]
    assert list(load(CLUSTERTOOL_FILE="second.conf").clusters) == ["second"]
    assert list(load().clusters) == ["system"]


@pytest.mark.parametrize(("target", "nodes"), [("hardware", 4), ("lab", 2)])
def test_groups_are_clusters_and_compute_is_first(load, tmp_path, target, nodes):
    (tmp_path / "cluster.yml").write_text(CLUSTER.format(target=target))
    clusters = load().clusters
    assert list(clusters) == ["compute", "boot", "sdb"]
    assert (len(clusters["compute"].nodes), clusters["compute"].external) == (nodes, "boot")


@pytest.mark.parametrize(
    ("system", "target", "agree"),
    [
        (conf("compute", "# clustertool: name=demo target=hardware"), "hardware", True),
        (conf("compute", "# clustertool: name=demo target=hardware"), "lab", False),
        (conf("compute", "# clustertool: name=other target=lab"), "lab", False),
        (conf("demo"), "hardware", True),
        (conf("demo"), "lab", False),
        (conf("production"), "hardware", False),
    ],
)
def test_two_default_files_must_agree(load, tmp_path, system, target, agree):
    (tmp_path / "system.conf").write_text(system)
    (tmp_path / "cluster.yml").write_text(CLUSTER.format(target=target))
    if agree:
        assert load().path.endswith("system.conf")
    else:
        with pytest.raises(ClustertoolError, match=r"but \./cluster\.yml describes demo"):
            load()
