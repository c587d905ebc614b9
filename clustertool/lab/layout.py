"""What a cluster looks like as a lab: its names on the host, its wiring, and the way in to each node."""

from dataclasses import dataclass
from ipaddress import IPv4Address
from itertools import count
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.images.host import digest
from clustertool.lab.storage import Mount, mounts_of, serves_nfs
from clustertool.model.cluster import Cluster, Network, Node
from clustertool.model.disks import least_mib
from clustertool.model.lab_machines import port_name, port_networks

RUN = Path("/run")
# MiB. An image has to fit in a machine's memory, beside what runs from it.
LEAST_MEMORY = 2048
SPARE_DISK = 8192  # MiB beyond what the layout needs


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

    def chassis(self, node: str) -> Path:
        return self.runtime / "machines" / node

    def machine_files(self, node: str) -> Path:
        return self.state_link / "machines" / node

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


@dataclass(frozen=True)
class Container(StandIn):
    mounts: tuple[Mount, ...]
    serves_nfs: bool


@dataclass(frozen=True)
class Machine(StandIn):
    uefi: bool
    cpus: int
    memory: int  # MiB
    disk: int  # MiB, or 0 for none


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, StandIn]
    # Only on networks that it enters by: the others are out of its reach, as on hardware.
    controller: dict[str, str]

    @property
    def containers(self) -> dict[str, Container]:
        return {name: node for name, node in self.nodes.items() if isinstance(node, Container)}

    @property
    def machines(self) -> dict[str, Machine]:
        return {name: node for name, node in self.nodes.items() if isinstance(node, Machine)}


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
    nodes: dict[str, StandIn] = {}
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
        nodes[node.name] = (_container if node.is_container else _machine)(cluster, node, network, jump)
    taken = {address for node in cluster.nodes.values() for address in node.addresses.values()}
    return Layout(nodes, {name: _spare_address(cluster.networks[name], taken) for name in sorted(entered)})


def _container(cluster: Cluster, node: Node, network: str, jump: str | None) -> Container:
    links = tuple(
        # The same MAC after a restart, so that the neighbours' ARP entries stay true.
        _link(cluster, node, name, f"eth{number}", "02:00:" + IPv4Address(address).packed.hex(":"))
        for number, (name, address) in enumerate(node.addresses.items())
    )
    mounts, is_server = mounts_of(cluster, node), serves_nfs(cluster, node)
    return Container(node.name, node.os, links, node.addresses[network], jump, mounts, is_server)


def _machine(cluster: Cluster, node: Node, network: str, jump: str | None) -> Machine:
    links = tuple(
        _link(cluster, node, name, port_name(number), _machine_mac(cluster, node, number))
        for number, name in enumerate(port_networks(node))
    )
    # Firmware and the kernel keep some memory for themselves, and the rest must be what is declared.
    memory = max(LEAST_MEMORY, (node.memory or 0) * 33 // 32 + 256)
    return Machine(
        *(node.name, node.os, links, node.addresses[network], jump),
        uefi=bool(node.bmc and node.bmc.uefi),
        cpus=node.cpus or 1,
        memory=memory,
        disk=least_mib(node) + SPARE_DISK if node.boot == "disk" else 0,
    )


def _machine_mac(cluster: Cluster, node: Node, port: int) -> str:
    """One that the file lacks follows from the name, so the machine is unchanged once it is discovered."""
    if node.mac and port == 0:
        return node.mac
    taken = {other.mac for other in cluster.nodes.values()}
    candidates = (digest(node.name, str(port), str(attempt))[:10] for attempt in count())
    return next(mac for each in candidates if (mac := "0a:" + bytes.fromhex(each).hex(":")) not in taken)


def _link(cluster: Cluster, node: Node, network: str, interface: str, mac: str) -> Link:
    address = f"{node.addresses[network]}/{cluster.networks[network].subnet.prefixlen}"
    return Link(network, interface, address, mac)


def _entry_network(cluster: Cluster, node: Node) -> str:
    return min(node.addresses, key=lambda network: network == cluster.compute_network)


def _jump_host(cluster: Cluster, node: Node, network: str) -> str | None:
    if network != cluster.compute_network or "boot" in node.groups:
        return None
    gateways = (
        boot for boot in cluster.groups["boot"] if network in boot.addresses and len(boot.addresses) > 1
    )
    return next((boot.name for boot in gateways), None)


def _spare_address(network: Network, taken: set[str]) -> str:
    """From the top of the subnet, since nodes count up from the bottom."""
    for offset in range(network.subnet.num_addresses - 2, 0, -1):
        if str(network.subnet[offset]) not in taken:
            return f"{network.subnet[offset]}/{network.subnet.prefixlen}"
    raise UsageError(
        f"the network {network.name} ({network.subnet}) has no address left for the lab's controller",
        "use a larger subnet",
    )
