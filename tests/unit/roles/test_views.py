"""What the views work out where the lab has no example: many nodes, unusual networks, real sizes."""

import json

from clustertool.render.views.registry import views

SEEN = {"cpus": 8, "sockets": 2, "threads": 2, "memory": 63622}


def test_observed_memory_leaves_headroom_and_like_nodes_share_a_line(cluster_with):
    slurm = views(cluster_with("n[1-3]"), {"n1": SEEN, "n2": SEEN | {"memory": 63620}})["slurm"]
    assert slurm.node_lines == [
        "NodeName=n[1-2] CPUs=8 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=60416",
        "NodeName=n3",
    ]
    assert slurm.partition_lines == ["PartitionName=normal Nodes=n[1-3] Default=YES DefMemPerCPU=7552"]


def test_declared_sizes_win(cluster_with):
    slurm = views(cluster_with("n1", {"cpus": 6, "memory": 60000}), {"n1": SEEN})["slurm"]
    assert slurm.node_lines == ["NodeName=n1 CPUs=6 RealMemory=60000"]


def test_a_sites_memory_default_is_not_overridden(cluster_with):
    cluster = cluster_with("n1", slurm={"settings": {"defmempernode": 100}})
    assert "DefMem" not in views(cluster, {"n1": SEEN})["slurm"].partition_lines[0]


def test_limits_grow_with_the_cluster(cluster_with):
    helpers = views(cluster_with("n[0001-3000]"), {})
    assert int(helpers["ssh"].max_startups.split(":")[0]) > 3003
    assert helpers["network"].neighbour_limit // 4 > 3005


def test_routes(cluster_with):
    outbound = [{"to": "0.0.0.0/0"}, {"to": "192.0.2.1", "ports": [1]}, {"to": "192.0.2.1", "ports": [2]}]
    cluster = cluster_with(nat={"outbound": outbound})
    network = views(cluster, {})["network"]
    assert {name: network.routes(node.addresses).splitlines() for name, node in cluster.nodes.items()} == {
        "boot": [],
        "sdb": [],
        "login1": ["10.10.16.0/20 via 10.10.1.2", "10.10.16.3 via 10.10.1.3"],
        "n1": ["10.10.1.11 via 10.10.16.2", "default via 10.10.16.2", "192.0.2.1 via 10.10.16.2"],
        "n2": ["10.10.1.11 via 10.10.16.2", "default via 10.10.16.2", "192.0.2.1 via 10.10.16.2"],
    }


def test_only_the_clusters_addresses_on_the_login_network_are_trusted(cluster_with):
    sources = views(cluster_with(), {})["network"].cluster_sources
    assert sources == ["10.10.16.0/20", "10.10.1.2", "10.10.1.3", "10.10.1.11"]


def test_accounts_come_after_their_parents(cluster_with):
    accounts = {"leaf": {"parent": "branch"}, "branch": {"parent": "default"}}
    people = views(cluster_with(slurm={"accounts": accounts}), {})["people"]
    assert list(json.loads(people.associations_json("demo"))["accounts"]) == ["default", "branch", "leaf"]
