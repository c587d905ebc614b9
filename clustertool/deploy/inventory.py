"""The cluster as an Ansible inventory."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from clustertool.fanout.host import Host

if TYPE_CHECKING:
    from clustertool.model.cluster import Cluster


class Inventory(TypedDict):
    vars: dict[str, Any]
    hosts: dict[str, dict[str, Any]]
    groups: dict[str, list[str]]


def inventory_of_hosts(hosts: Mapping[str, Host], connect_timeout: float) -> Inventory:
    return {
        "vars": {
            "ansible_connection": "clustertool",
            "ansible_python_interpreter": "/usr/bin/python3",
            "clustertool_connect_timeout": connect_timeout,
        },
        "hosts": {name: {"clustertool_host": host.plain()} for name, host in hosts.items()},
        "groups": {},
    }


def inventory_of_cluster(cluster: Cluster, hosts: Mapping[str, Host]) -> Inventory:
    inventory = inventory_of_hosts(hosts, cluster.deploy.connect_timeout)
    inventory["vars"].update(cluster.vars, clustertool_file=str(cluster.path))
    for name, node in cluster.nodes.items():
        facts = {"addresses": node.addresses, "address": node.address, "mac": node.mac, "os": node.os}
        inventory["hosts"][name].update(node.vars, clustertool_node=facts)
    inventory["groups"] = {group: [node.name for node in nodes] for group, nodes in cluster.groups.items()}
    return inventory
