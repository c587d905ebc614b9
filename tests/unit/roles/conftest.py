import pytest
import yaml

from clustertool.model.load import load_cluster

SKELETON = """
version: 1
name: demo
target: hardware
networks:
  login: {subnet: 10.10.1.0/24}
  compute: {subnet: 10.10.16.0/20}
nodes:
  boot: {groups: [boot], addresses: {login: 10.10.1.2, compute: 10.10.16.2}}
  sdb: {groups: [sdb], addresses: {login: 10.10.1.3, compute: 10.10.16.3}}
  login1: {groups: [eslogin], addresses: {login: 10.10.1.11}}
"""


@pytest.fixture
def cluster_with(tmp_path):
    """`cluster_with("n[1-2]", {"memory": 1000}, slurm=...)` adds a compute entry and sections."""

    def make(names="n[1-2]", entry=None, more_nodes=(), **sections):
        file = yaml.safe_load(SKELETON) | sections
        file["nodes"].update(more_nodes)
        file["nodes"][names] = {
            "groups": ["compute"],
            "addresses": {"compute": "10.10.17.1"},
            **(entry or {}),
        }
        (tmp_path / "cluster.yml").write_text(yaml.safe_dump(file, sort_keys=False))
        return load_cluster(tmp_path / "cluster.yml")

    return make
