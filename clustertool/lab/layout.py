"""What a cluster looks like as a lab: its names on the host, its wiring, and the way in to each node."""

from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.lab.recipe import digest
from clustertool.lab.storage import Mount, mounts_of, serves_nfs
from clustertool.model.cluster import Cluster, Network, Node

RUN = Path("/run")


@dataclass(frozen=True)
class Place:
    """Where one lab keeps things. All follows from the state's path, so nothing needs recording."""

    id: str
    state: Path

    @property
    def runtime(self) -> Path:
        return RUN / f"clustertool-{self.id}"

    @property
    def state_link(self) -> Path:
        """The state by a path with no space, comma or percent sign, which ssh and podman would misread."""
        return self.runtime / "state"

    @property
    def file_link(self) -> Path:
        return self.runtime / "file"

    @property
    def switch(self) -> Path:
        """The network namespace that holds the bridges, and that the controller connects from."""
        return self.runtime / "switch.net"

    @property
    def home_volume(self) -> str:
        return f"clustertool-{self.id}.home"

    @property
    def storage_volume(self) -> str:
        return f"clustertool-{self.id}.storage"

    def namespace(self, node: str) -> Path:
        return self.runtime / f"node.{node}.net"

    def container(self, node: str) -> str:
        return f"clustertool-{self.id}-{node}"


@dataclass(frozen=True)
class Link:
    network: str
    interface: str
    address: str  # with its prefix length
    mac: str


@dataclass(frozen=True)
class StandIn:
    name: str
    os: str
    links: tuple[Link, ...]
    ssh_address: str
    jump: str | None
    mounts: tuple[Mount, ...]
    serves_nfs: bool


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, StandIn]
    # Only on networks that it enters by: the others are out of its reach, as on hardware.
    controller: dict[str, str]


def place_of(cluster: Cluster) -> Place:
    if cluster.target != "lab":
        raise ValueError("only a rehearsed cluster has a lab")
    return _place_at(cluster.state_dir)


def places_started_from(file: Path) -> list[Place]:
    """Finds labs without reading the file, which may have been broken or renamed since."""
    return [
        _place_at(link.with_name("state"))
        for link in RUN.glob("clustertool-*/file")
        if link.resolve() == file.resolve()
    ]


def _place_at(state: Path) -> Place:
    return Place(digest(str(state.resolve())), state.resolve())


def lay_out(cluster: Cluster) -> Layout:
    nodes = {}
    entered = set()
    for node in cluster.nodes.values():
        if not node.addresses:
            raise UsageError(
                f"{node.name} has no address, so the lab cannot connect it", "give it `addresses`"
            )
        network = _entry_network(cluster, node)
        jump = _jump_host(cluster, node, network)
        if jump is None:
            entered.add(network)
        nodes[node.name] = StandIn(
            node.name,
            node.os,
            _links(cluster, node),
            node.addresses[network],
            jump,
            mounts_of(cluster, node),
            serves_nfs(cluster, node),
        )
    taken = {address for node in cluster.nodes.values() for address in node.addresses.values()}
    return Layout(nodes, {name: _spare_address(cluster.networks[name], taken) for name in sorted(entered)})


def _entry_network(cluster: Cluster, node: Node) -> str:
    return min(node.addresses, key=lambda network: network == cluster.compute_network)


def _jump_host(cluster: Cluster, node: Node, network: str) -> str | None:
    if network != cluster.compute_network or "boot" in node.groups:
        return None
    gateways = (
        boot for boot in cluster.groups["boot"] if network in boot.addresses and len(boot.addresses) > 1
    )
    return next((boot.name for boot in gateways), None)


def _links(cluster: Cluster, node: Node) -> tuple[Link, ...]:
    return tuple(
        Link(
            network=network,
            interface=f"eth{number}",
            address=f"{address}/{cluster.networks[network].subnet.prefixlen}",
            # The same after a restart, so that the neighbours' ARP entries stay true.
            mac="02:00:" + IPv4Address(address).packed.hex(":"),
        )
        for number, (network, address) in enumerate(node.addresses.items())
    )


def _spare_address(network: Network, taken: set[str]) -> str:
    """From the top of the subnet, since nodes count up from the bottom."""
    for offset in range(network.subnet.num_addresses - 2, 0, -1):
        if str(network.subnet[offset]) not in taken:
            return f"{network.subnet[offset]}/{network.subnet.prefixlen}"
    raise UsageError(
        f"the network {network.name} ({network.subnet}) has no address left for the lab's controller",
        "use a larger subnet",
    )
