"""Which shared file systems a container has, where hardware would mount them from a server."""

from dataclasses import dataclass

from clustertool.lab.recipe import digest
from clustertool.model.cluster import Cluster, Node

HOME = "/home"
HOME_FOLDER = "home"
BOOT_FILES = "/srv/clustertool"


@dataclass(frozen=True, order=True)
class Mount:
    path: str
    folder: str  # in the lab's storage volume
    writable: bool = True


def mounts_of(cluster: Cluster, node: Node) -> tuple[Mount, ...]:
    """In the order to mount them in: a folder comes before those within it."""
    mounts = {HOME: Mount(HOME, HOME_FOLDER)}
    if cluster.booted and node.name == cluster.keeper:
        # The container's own disk is an overlay, which NFS cannot export.
        mounts[BOOT_FILES] = Mount(BOOT_FILES, "boot")
    groups = {"all", *node.groups}
    for point, declared in cluster.storage.items():
        folder = HOME_FOLDER if point == HOME else digest(point)
        is_writer = not groups.isdisjoint(declared.writers)
        if is_writer or not groups.isdisjoint(declared.groups):
            mounts[point] = Mount(point, folder, is_writer or not declared.read_only)
        if declared.server == node.name:
            path = declared.path or point
            mounts[path] = Mount(path, folder)
    return tuple(sorted(mounts.values()))


def serves_nfs(cluster: Cluster, node: Node) -> bool:
    """Only machines mount anything over the network."""
    servers = {declared.server for declared in cluster.storage.values()} if cluster.booted else set()
    if any(machine.boot == "nfs" for machine in cluster.booted):
        servers.add(cluster.keeper)
    return node.name in servers
