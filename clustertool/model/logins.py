"""Where each broker runs, what its instances are made of, and whether that can work."""

from __future__ import annotations

from pathlib import PurePosixPath

from clustertool.model.cluster import ADMIN_GROUP, Cluster, Node
from clustertool.model.kubernetes import check_hosts, checked_hosts
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.logins import DEFAULT, Broker, InstanceClass, Logins, Resources, Volume
from clustertool.model.source import KeyPath, Source
from clustertool.model.users import SYSTEM_GROUPS

LEAST_MEMORY = 64  # MiB
_TAKEN_PORTS = {22: "the node's own sshd", 6999: "the sshd of jobs"}
_SECRETS = (
    *("/etc/munge/munge.key", "/etc/shadow", "/etc/ssh/ssh_host_ed25519_key", "/proc", "/root"),
    *("/run/clustertool-logins", "/var/run/clustertool-logins"),
    *("/var/lib/clustertool", "/var/lib/containers"),
    *("/etc/clustertool/kubernetes", "/etc/kubernetes", "/run/containerd"),
    *("/var/lib/containerd", "/var/lib/kubelet"),
)
_OWN_PATHS = ("/dev", "/proc", "/sys", "/etc/passwd", "/etc/group", "/run/clustertool-instance")
# Another value for any of these would let users act on the broker, or keep it from working.
_FIXED_SETTINGS = (
    *("acceptenv", "chrootdirectory", "forcecommand", "include", "match", "pamservicename"),
    *("permitrootlogin", "permituserenvironment", "permituserrc", "port", "subsystem", "usepam"),
)


def broker_node(cluster: Cluster, broker: Broker) -> Node:
    """The lab may have left the declared node out; the default one then stands in."""
    return cluster.nodes[broker.node] if broker.node in cluster.nodes else cluster.groups["eslogin"][0]


def brokers_on(cluster: Cluster, node: str, backend: str = "podman") -> dict[str, Broker]:
    return {
        name: broker
        for name, broker in cluster.logins.brokers.items()
        if broker.backend == backend and broker_node(cluster, broker).name == node
    }


def class_of(cluster: Cluster, broker: Broker) -> InstanceClass:
    return cluster.logins.classes.get(broker.class_) or InstanceClass.model_construct()


def shared_volumes(cluster: Cluster, node: Node) -> dict[str, Volume]:
    """The file systems of `storage` that the node has, by mount point. Nobody is a writer in an instance."""
    groups = {"all", *node.groups}
    return {
        point: Volume.model_construct(path=point, read_only=each.read_only)
        for point, each in cluster.storage.items()
        if each.server == node.name or not groups.isdisjoint((*each.groups, *each.writers))
    }


def check_logins(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    logins = cluster.logins
    for name, volume in logins.volumes.items():
        _check_volume(source, ("logins", "volumes", name), volume)
    for name, resources in logins.resources.items():
        _check_resources(source, ("logins", "resources", name), resources)
    for name, each in logins.classes.items():
        _check_class(source, cluster, ("logins", "classes", name), each)
    check_hosts(source, cluster)
    ports: dict[tuple[str, int], str] = {}
    for name, broker in logins.brokers.items():
        path: KeyPath = ("logins", "brokers", name)
        _check_named(source, logins, (*path, "class"), "class", "classes", broker.class_)
        _check_audience(source, cluster, (*path, "audience"), broker)
        for setting in broker.settings:
            if setting.lower() in _FIXED_SETTINGS:
                source.error((*path, "settings", setting), f"a broker's {setting} can't be changed here")
        checked = _checked_node(source, cluster, path, broker)
        for node in checked_hosts(source, cluster, path, broker, checked) if checked else ():
            _check_storage(source, cluster, node, broker)
            taker = _TAKEN_PORTS.get(broker.port) or ports.get((node.name, broker.port))
            if taker and not source.is_dropped(*path, "port"):
                message = f"port {broker.port} of {node.name} belongs to {taker}"
                source.error((*path, "port"), message, "give each broker a `port` of its own")
            ports.setdefault((node.name, broker.port), f"the broker {name}")


def _check_named(source: Source, logins: Logins, path: KeyPath, kind: str, table: str, name: str) -> bool:
    known = [*getattr(logins, table), *[DEFAULT] * (table in ("images", "classes"))]
    return source.check_reference(path, kind, name, known, ("logins", table))


def _check_volume(source: Source, path: KeyPath, volume: Volume) -> None:
    origin = volume.source or volume.path
    if not volume.kubernetes and (secret := _overlapping(origin, _SECRETS)):
        source.error(path, f"{origin} would put the node's {secret} in instances", "name a narrower path")
    elif own := _overlapping(volume.path, _OWN_PATHS):
        source.error(path, f"an instance has a {own} of its own", "choose another `path`")


def _overlapping(path: str, others: tuple[str, ...]) -> str | None:
    mine = PurePosixPath(path)
    return next((o for o in others if mine.is_relative_to(o) or PurePosixPath(o).is_relative_to(mine)), None)


def _check_resources(source: Source, path: KeyPath, resources: Resources) -> None:
    for kind in ("cpu", "memory"):
        limit, request = getattr(resources.limit, kind), getattr(resources.request, kind)
        if limit and request and request > limit:
            source.error((*path, "request", kind), f"the {kind} requested is more than its limit")
    for part in ("limit", "request"):
        if (memory := getattr(resources, part).memory) and memory < LEAST_MEMORY:
            message = f"{memory} MiB is too little for a login"
            source.error((*path, part, "memory"), message, f"give {LEAST_MEMORY}M at least")


def _check_class(source: Source, cluster: Cluster, path: KeyPath, each: InstanceClass) -> None:
    logins = cluster.logins
    _check_named(source, logins, (*path, "image"), "image", "images", each.image)
    if each.resources:
        kind = "resource specification"
        _check_named(source, logins, (*path, "resources"), kind, "resources", each.resources)
    places: dict[str, str] = {}
    for index, name in enumerate(each.volumes):
        if _check_named(source, logins, (*path, "volumes", index), "volume", "volumes", name):
            place = logins.volumes[name].path
            if places.setdefault(place, name) != name:
                source.error((*path, "volumes", index), f"{places[place]} and {name} are both at {place}")
    for index, point in enumerate(each.storage or ()):
        source.check_reference((*path, "storage", index), "file system", point, cluster.storage, ("storage",))
    warning, hard = each.timeouts.warning, each.timeouts.hard
    if warning and warning >= (hard or 0) and not source.is_dropped(*path, "timeouts", "hard"):
        message = "the warning comes that long before the hard timeout, so it needs a longer `hard`"
        source.error((*path, "timeouts", "warning"), message)


def _check_audience(source: Source, cluster: Cluster, path: KeyPath, broker: Broker) -> None:
    if not broker.audience:
        return
    if not (broker.audience.users or broker.audience.groups or path in source.damaged):
        source.error(path, "this audience has nobody in it", "leave `audience` out to admit every user")
    groups = {*cluster.user_groups, *cluster.users, ADMIN_GROUP, *SYSTEM_GROUPS}
    for kind, known in (("users", set(cluster.users)), ("groups", groups)):
        for name in getattr(broker.audience, kind):
            if name not in known and not cluster.ldap:
                hint = "declare it, unless the node has it from a directory service"
                place = source.document.place(*path, kind)
                source.problems.warn(place, f"there is no {kind[:-1]} {name}", hint)


def _checked_node(source: Source, cluster: Cluster, path: KeyPath, broker: Broker) -> Node | None:
    if source.has_lost_nodes() or source.is_dropped(*path, "node"):
        return None
    if broker.node and not source.check_reference(
        (*path, "node"), "node", broker.node, cluster.nodes, ("nodes",)
    ):
        return None
    node = broker_node(cluster, broker) if broker.node or cluster.groups["eslogin"] else None
    if not node or "eslogin" not in node.groups:
        source.error((*path, "node"), "a broker needs a login node", "put its node in the group eslogin")
        return None
    if node.boot in ("ram", "nfs"):
        message = f"{node.name} has no disk, so it would lose the images of instances at every boot"
        source.error((*path, "node"), message, "name a login node with a disk under `node`")
    return node


def _check_storage(source: Source, cluster: Cluster, node: Node, broker: Broker) -> None:
    each, path = class_of(cluster, broker), ("logins", "classes", broker.class_)
    for index, point in enumerate(each.storage or ()):
        if point in cluster.storage and point not in shared_volumes(cluster, node):
            source.error((*path, "storage", index), f"{node.name}, the broker's node, does not mount {point}")
    for index, name in enumerate(each.volumes):
        if broker.backend == "podman" and (volume := cluster.logins.volumes.get(name)) and volume.kubernetes:
            source.error((*path, "volumes", index), f"podman can't mount {name}, a Kubernetes volume")
