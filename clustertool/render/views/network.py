"""Names, routes and NAT, worked out from the nodes' addresses."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from ipaddress import IPv4Address, IPv4Network

from clustertool.model.cluster import BUILT_IN_GROUPS, Cluster, Node

KERNEL_NEIGHBOUR_LIMIT = 1024


class NetworkView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._inner = cluster.compute_network or ""
        self._routes: dict[tuple[str, ...], str] = {}

    @cached_property
    def members(self) -> list[Node]:
        """The nodes that get built-in roles."""
        groups = frozenset(BUILT_IN_GROUPS)
        return [node for node in self._cluster.nodes.values() if not groups.isdisjoint(node.groups)]

    @cached_property
    def host_entries(self) -> list[tuple[str, str]]:
        return [
            (address, f"{node.name} {node.name}-{name}" if address == node.address else f"{node.name}-{name}")
            for node in self._cluster.nodes.values()
            for name, address in node.addresses.items()
        ]

    @cached_property
    def neighbours(self) -> int:
        return sum(len(node.addresses) for node in self._cluster.nodes.values())

    @cached_property
    def neighbour_limit(self) -> int:
        """A power of two, so that adding a node seldom changes it; a quarter of it holds every address."""
        return max(KERNEL_NEIGHBOUR_LIMIT, 4 << self.neighbours.bit_length())

    @cached_property
    def time_server(self) -> str | None:
        return next(
            (nodes[0].name for group in BUILT_IN_GROUPS if (nodes := self._cluster.groups[group])), None
        )

    @cached_property
    def compute_subnet(self) -> IPv4Network:
        return self._cluster.networks[self._inner].subnet

    @cached_property
    def cluster_sources(self) -> list[str]:
        """Where our own traffic comes from: compute nodes' subnets, and elsewhere single addresses."""
        groups = self._cluster.groups
        whole = {
            name for node in groups["compute"] if "eslogin" not in node.groups for name in node.addresses
        }
        subnets = [str(each.subnet) for name, each in self._cluster.networks.items() if name in whole]
        return subnets + [
            address for node in self.members for name, address in node.addresses.items() if name not in whole
        ]

    @cached_property
    def nat_node(self) -> str | None:
        """The boot node, if anything has to pass through it."""
        is_needed = self.outer_addresses or self._cluster.nat.outbound
        return self._gateway.name if self._gateway and is_needed else None

    @cached_property
    def nat_subnets(self) -> list[str]:
        names = self._gateway.addresses if self._gateway else ()
        return [str(self._cluster.networks[name].subnet) for name in names]

    @cached_property
    def outer_addresses(self) -> list[str]:
        """Of nodes that reach the compute network only through the boot node."""
        return [address for _, address in self._outer]

    def routes(self, addresses: Mapping[str, str]) -> str:
        """The `DESTINATION via GATEWAY` lines of a node with these addresses."""
        gateway = self._gateway
        if not gateway or addresses == gateway.addresses:
            return ""
        networks = tuple(addresses)
        if networks not in self._routes:
            find = self._routes_out if self._inner in networks else self._routes_in
            lines = dict.fromkeys(f"{to} via {via}\n" for to, via in find(gateway, networks))
            self._routes[networks] = "".join(lines)
        return self._routes[networks]

    def _routes_in(self, gateway: Node, networks: tuple[str, ...]) -> list[tuple[str, str]]:
        shared = _shared_network(gateway, networks)
        routes = [(_as_ip_prints(self.compute_subnet), gateway.addresses[shared])] if shared else []
        for sdb in self._cluster.groups["sdb"]:
            direct = _shared_network(sdb, networks)
            if direct and sdb is not gateway and self._inner in sdb.addresses:
                routes.append((sdb.addresses[self._inner], sdb.addresses[direct]))
        return routes

    def _routes_out(self, gateway: Node, networks: tuple[str, ...]) -> list[tuple[str, str]]:
        destinations = [address for name, address in self._outer if name not in networks]
        own = [self._cluster.networks[name].subnet for name in networks]
        for rule in self._cluster.nat.outbound:
            to = IPv4Network(rule.to)
            # A node with a second network keeps whatever way out that gives it.
            has_own_way = any(to.subnet_of(subnet) for subnet in own) or not set(networks).isdisjoint(
                gateway.addresses.keys() - {self._inner}
            )
            if not has_own_way:
                destinations.append(_as_ip_prints(to))
        return [(destination, gateway.addresses[self._inner]) for destination in destinations]

    @cached_property
    def _gateway(self) -> Node | None:
        return next((node for node in self._cluster.groups["boot"] if self._inner in node.addresses), None)

    @cached_property
    def _outer(self) -> list[tuple[str, str]]:
        if not self._gateway:
            return []
        found = [
            (name, address)
            for node in self.members
            if self._inner not in node.addresses
            for name, address in node.addresses.items()
            if name in self._gateway.addresses
        ]
        return sorted(found, key=lambda pair: IPv4Address(pair[1]))


def _shared_network(node: Node, networks: tuple[str, ...]) -> str | None:
    return next((name for name in networks if name in node.addresses), None)


def _as_ip_prints(destination: IPv4Network) -> str:
    return {0: "default", 32: str(destination.network_address)}.get(destination.prefixlen, str(destination))
