"""The libvirt guests of each node."""

from __future__ import annotations

import uuid
from typing import NamedTuple

from clustertool.model.cluster import Cluster, Node
from clustertool.model.lab_machines import port_networks
from clustertool.model.protected import log_host
from clustertool.model.sections.protected import Host
from clustertool.model.virtual_logins import guest_mac


class Guest(NamedTuple):
    name: str
    uuid: str
    size: Host
    ports: dict[str, str]  # the MAC on each network, from eno1 on


class GuestsView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._guests: dict[str, list[Guest]] = {}
        for node in cluster.nodes.values():
            if node.host:
                self._guests.setdefault(node.host.node, []).append(self._guest(node, node.host))

    def on(self, host: str) -> list[Guest]:
        return self._guests.get(host, [])

    def networks(self, host: str) -> list[str]:
        return sorted({network for guest in self.on(host) for network in guest.ports})

    def needs_bridges(self, host: str) -> bool:
        """Without a bridge, a guest reaches everything but its own host."""
        node = self._cluster.nodes[host]
        return bool({"boot", "sdb"} & {*node.groups} or node.serves) or host == log_host(self._cluster)

    def _guest(self, node: Node, size: Host) -> Guest:
        cluster = self._cluster.name
        ports = {
            network: node.mac if node.mac and not index else guest_mac(cluster, node.name, index)
            for index, network in enumerate(port_networks(node))
        }
        return Guest(node.name, str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{node.name}.{cluster}")), size, ports)
