"""What a node that we boot needs of its own."""

from __future__ import annotations

import json
from typing import NamedTuple

from clustertool.model.cluster import Cluster, Node
from clustertool.model.disks import install_settings


class BootLink(NamedTuple):
    server: str
    address: str  # with its prefix length
    gateway: str | None
    mtu: int | None


class NetbootView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def link(self, node: Node) -> BootLink:
        """Gateway and MTU are left to the node's declared interfaces, where those have a say."""
        assert node.boot_network
        networks = self._cluster.networks
        network = networks[node.boot_network]
        declared = [each.network for each in node.interfaces.values() if each.network]
        has_way_out = any(networks[name].gateway for name in declared)
        address = node.addresses[network.name]
        return BootLink(
            server=self._cluster.nodes[self._cluster.keeper].addresses[network.name],
            address=f"{address}/{network.subnet.prefixlen}",
            gateway=None if has_way_out or network.gateway == address else network.gateway,
            mtu=None if network.name in declared else network.mtu,
        )

    def needs_own_link(self, node: Node) -> bool:
        is_declared = any(each.network == node.boot_network for each in node.interfaces.values())
        return node.boot == "disk" and node.mac is not None and not is_declared

    def settings(self, node: Node) -> str:
        install = install_settings(node) if node.boot == "disk" else None
        return json.dumps({"format": 1, **self.link(node)._asdict(), "install": install}) + "\n"
