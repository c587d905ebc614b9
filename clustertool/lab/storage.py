"""Which shared file systems a container has, where hardware would mount them from a server."""

from dataclasses import dataclass

from clustertool.images.host import digest
from clustertool.model.cluster import Cluster, Node
from clustertool.model.jails import jail_nodes
from clustertool.model.logins import brokers_on
from clustertool.model.protected import CONTAINER_SOURCES, job_nodes

HOME = "/home"
HOME_FOLDER = "home"
BOOT_FILES = "/srv/clustertool"
JAILS = "/var/lib/clustertool/jails"
CONTAINERS = "/var/lib/containers"


@dataclass(frozen=True, order=True)
class Mount:
    path: str
    folder: str  # in the lab's storage volume
    options: str = "rw"


def mounts_of(cluster: Cluster, node: Node) -> tuple[Mount, ...]:
    """In the order to mount them in: a folder comes before those within it."""
    mounts = {HOME: Mount(HOME, HOME_FOLDER)}
    # The container's own disk is an overlay, which can be neither exported nor overlaid.
    if cluster.booted and node.name == cluster.keeper:
        mounts[BOOT_FILES] = Mount(BOOT_FILES, "boot")
    if node.name in jail_nodes(cluster):
        mounts[JAILS] = Mount(JAILS, f"jails.{node.name}", "rw,dev,suid")
    if brokers_on(cluster, node.name):
        mounts[CONTAINERS] = Mount(CONTAINERS, f"containers.{node.name}", "rw,dev,suid")
    groups = {"all", *node.groups}
    for point, declared in cluster.storage.items():
        folder = HOME_FOLDER if point == HOME else digest(point)
        is_writer = not groups.isdisjoint(declared.writers)
        if is_writer or not groups.isdisjoint(declared.groups):
            mounts[point] = Mount(point, folder, "ro" if declared.read_only and not is_writer else "rw")
        if declared.server == node.name:
            mounts |= {path: Mount(path, folder) for path in (point, declared.path or point)}
    for name, protected in cluster.protected.items():
        if node.name in job_nodes(cluster, name):
            hidden = f"{CONTAINER_SOURCES}/{name}"
            mounts[hidden] = Mount(hidden, digest(protected.mount))
    return tuple(sorted(mounts.values()))


def serves_nfs(cluster: Cluster, node: Node) -> bool:
    """Only machines mount anything over the network."""
    servers = {declared.server for declared in cluster.storage.values()} if cluster.booted else set()
    if any(machine.boot == "nfs" for machine in cluster.booted):
        servers.add(cluster.keeper)
    return node.name in servers
