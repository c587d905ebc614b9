"""Checks the shared file systems."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath

from clustertool.model.cluster import Cluster, Node
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.storage import FileSystem
from clustertool.model.selection import EVERY_NODE
from clustertool.model.source import KeyPath, Source

NFS_TYPES = ("nfs", "nfs4")
# A mount there would hide the system from itself, and an export would give it away.
_SYSTEM = ("bin", "boot", "dev", "etc", "lib", "lib64", "proc", "root", "run", "sbin", "sys")
_SYSTEM_PARENTS = ("/usr", "/usr/local", "/usr/bin", "/usr/lib", "/usr/sbin", "/var", "/var/lib", "/srv")
_OURS = ("/srv/clustertool/", "/var/lib/clustertool/")  # what nodes boot, and their secrets
_SET_BY_KEYS = {"ro": "read_only: true", "rw": "read_only: false"}


def overlap(one: str, other: str) -> bool:
    return PurePosixPath(one).is_relative_to(other) or PurePosixPath(other).is_relative_to(one)


def check_storage(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    variables: dict[str, str] = {}
    protected = {each.mount: ("protected", name) for name, each in cluster.protected.items()}
    for point, each in cluster.storage.items():
        path = protected.get(point, ("storage", point))
        if path in source.damaged:
            continue
        for key, message, hint in _faults(point, each):
            source.error((*path, *key), message, hint)
        if each.variable and variables.setdefault(each.variable, point) != point:
            message = f"{variables[each.variable]} sets {each.variable} already"
            source.error((*path, "variable"), message, "give each file system a variable of its own")
        if not source.has_lost_nodes():
            _check_nodes(source, cluster, path, point, each)


def _faults(point: str, each: FileSystem) -> Iterator[tuple[tuple[str, ...], str, str]]:
    if bool(each.server) == bool(each.source):
        hint = "`server: NODE` has a node export it; `source: HOST:/PATH` mounts one from elsewhere"
        yield (), f"{point} needs either server or source", hint
    elif each.server and each.type not in NFS_TYPES:
        yield ("type",), f"a node can export NFS, but not {each.type}", "give its `source` in place of server"
    elif each.source and each.path:
        yield ("path",), "path is the folder on a `server`", "put the path in source"
    elif each.source and each.type in NFS_TYPES and ":/" not in each.source:
        yield ("source",), f"{each.source} is not an NFS export", "write HOST:/PATH, or give its type"
    for key, folder in (((), point), (("path",), each.path)):
        if folder and _is_system(folder):
            yield key, f"{folder} belongs to each node's own system", "share a folder such as /opt/apps"
    for option in _SET_BY_KEYS.keys() & each.options:
        yield ("options",), f"{option} can't be a raw option", f"use `{_SET_BY_KEYS[option]}`"


def _is_system(folder: str) -> bool:
    return folder.split("/")[1] in _SYSTEM or folder in _SYSTEM_PARENTS or f"{folder}/".startswith(_OURS)


def _check_nodes(source: Source, cluster: Cluster, path: KeyPath, point: str, each: FileSystem) -> None:
    known = dict.fromkeys((*cluster.groups, EVERY_NODE))
    for key, groups in (("groups", each.groups), ("writers", each.writers)):
        for group in groups:
            source.check_reference((*path, key), "group", group, known, ("groups",))
    if not each.server or not source.check_reference(
        (*path, "server"), "node", each.server, cluster.nodes, ("nodes",)
    ):
        return
    server = cluster.nodes[each.server]
    if server.boot in ("ram", "nfs"):
        message = f"{server.name} has no disk, so {point} would be lost at every boot"
        source.error((*path, "server"), message, "give it `boot: disk`, or choose another node")
    if not cluster.has_role(server, "users"):
        hint = "add `roles: {GROUP: [users]}` for a group of it"
        source.error((*path, "server"), f"{server.name} does not know the cluster's users", hint)
