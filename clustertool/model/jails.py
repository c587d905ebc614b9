"""Where each jail lives, what it copies, and whether it can be kept apart from production."""

from __future__ import annotations

from clustertool.model.cluster import ADMIN_GROUP, Cluster, Node
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.jails import Bind, Jail
from clustertool.model.source import KeyPath, Source
from clustertool.model.storage import overlap
from clustertool.model.toolchains import APPS
from clustertool.model.users import SYSTEM_GROUPS

_STATE = "/var/lib/clustertool"
# A session makes these itself.
_OWN_MOUNTS = (APPS, "/dev", "/proc", "/sys", "/run", "/tmp", "/var/tmp", "/etc/passwd", "/etc/group")


def jail_node(cluster: Cluster, jail: Jail) -> str:
    """The lab may have left the declared node out; the default one then stands in."""
    if jail.node in cluster.nodes:
        return jail.node
    return next((node.name for node in cluster.groups["eslogin"]), cluster.keeper)


def jail_nodes(cluster: Cluster) -> set[str]:
    return {jail_node(cluster, jail) for jail in cluster.jails.values()}


def jail_model(cluster: Cluster, jail: Jail) -> Node:
    """The compute node whose image the jail copies."""
    return cluster.nodes[jail.like] if jail.like in cluster.nodes else cluster.groups["compute"][0]


def check_jails(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    groups = dict.fromkeys((*file.user_groups, *file.users, ADMIN_GROUP, *SYSTEM_GROUPS))
    for name, jail in cluster.jails.items():
        path = ("jails", name)
        if jail.group not in groups and not source.is_dropped("user_groups", jail.group):
            hint = "declare it under user_groups, unless the node has it from a directory service"
            place = source.document.place(*path, "group")
            source.problems.warn(place, f"there is no user group {jail.group}", hint)
        if source.has_lost_nodes() or not cluster.nodes:
            continue
        named = {key: node for key, node in (("node", jail.node), ("like", jail.like)) if node}
        known = [
            source.check_reference((*path, key), "node", node, cluster.nodes, ("nodes",))
            for key, node in named.items()
        ]
        if all(known):
            _check_nodes(source, cluster, path, jail)
            _check_binds(source, cluster, (*path, "binds"), jail)


def _check_nodes(source: Source, cluster: Cluster, path: KeyPath, jail: Jail) -> None:
    node = cluster.nodes[jail_node(cluster, jail)]
    if node.boot in ("ram", "nfs"):
        message = f"{node.name} has no disk, so it would lose the jail {path[1]} at every boot"
        source.error(path, message, "name a node with a disk under `node`")
    if not jail.like and not cluster.groups["compute"]:
        source.error(path, "there is no compute node for the jail to copy", "name another under `like`")
    elif (model := jail_model(cluster, jail)).arch != node.arch and {model.arch, node.arch} != {
        None,
        "x86_64",
    }:
        message = f"{node.name} can't run the programs of {model.name}, which has another architecture"
        source.error(path, message, "name nodes of one architecture under `node` and `like`")
    apps = cluster.storage.get(APPS)
    if jail.publishers != "nobody" and apps and apps.server != node.name:
        groups = {"all", *node.groups}
        if groups.isdisjoint(apps.writers if apps.read_only else (*apps.groups, *apps.writers)):
            hint = f"add one of its groups to the `writers` of {APPS}, or give the jail `publishers: nobody`"
            source.error(path, f"{node.name} can't write to {APPS}, so it can't publish", hint)


def _check_binds(source: Source, cluster: Cluster, path: KeyPath, jail: Jail) -> None:
    apps = cluster.storage.get(APPS)
    exported = apps.path if apps and apps.server == jail_node(cluster, jail) else None
    for index, bind in enumerate(jail.binds):
        if bind.path in (each.path for each in jail.binds[:index]):
            source.error((*path, index), f"{bind.path} is bound twice")
        elif fault := _bind_fault(bind, exported or APPS):
            source.error((*path, index), *fault)


def _bind_fault(bind: Bind, exported: str) -> tuple[str, str] | None:
    origin = bind.source or bind.path
    # A vendor's compiler often lies in production, and reading it harms nothing.
    if bind.read_only and origin.startswith(f"{APPS}/") and bind.path == origin:
        return None
    if overlap(origin, APPS) or overlap(origin, exported):
        hint = "only a folder below it can be bound, in its own place and with `read_only: true`"
        return f"{origin} would connect the jail to the production {APPS}", hint
    if overlap(origin, _STATE):
        return f"{origin} would show the jail what is in {_STATE}", "bind a narrower folder"
    if taken := next((each for each in _OWN_MOUNTS if overlap(bind.path, each)), None):
        return f"the jail has a {taken} of its own", "choose another `path`"
    return None
