"""Nodes' disk layouts: their checks, and the settings that the installer gets."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from clustertool.model.cluster import Cluster, Node
from clustertool.model.inheritance import origin
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.disk import REST, SWAP, Disk, Partition
from clustertool.model.source import KeyPath, Source
from clustertool.node.install import layout

MOST_PARTITIONS = 12  # With ours, fewer than the 15 that every driver can number.
# The system needs these before it can mount anything, or mounts them itself.
_ON_ROOT = re.compile(
    r"/(bin|dev|etc|lib|lib64|proc|run|sbin|sys|usr/s?bin|usr/lib(64)?)(/.*)?|/usr|/boot/.*"
)


def partitions(node: Node) -> list[layout.Wanted]:
    declared = (node.disk and node.disk.layout) or {"/": Partition.model_construct()}
    return [
        layout.Wanted(place, SWAP if place == SWAP else each.type, each.size, list(each.options))
        for place, each in declared.items()
    ]


def criteria(node: Node) -> dict[str, Any]:
    return node.disk.model_dump(exclude={"layout"}, exclude_none=True) if node.disk else {}


def install_settings(node: Node) -> dict[str, Any]:
    return {
        "format": 1,
        "criteria": criteria(node),
        "layout": [each._asdict() for each in partitions(node)],
        "kernel_args": list(node.kernel_args),
    }


def least_mib(node: Node) -> int:
    """The smallest disk that the node's layout fits on."""
    return layout.least_mib(partitions(node))


def check_disks(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    paths = {node.entry: path for node in samples if (path := origin(file, node.entry, "disk"))}
    if not paths:
        return
    users = Counter(paths[node.entry] for node in cluster.nodes.values() if node.entry in paths)
    for node in samples:
        path = paths.get(node.entry)
        if not (path and node.disk) or path in source.damaged:
            continue
        _check_choice(source, path, node, node.disk, users[path])
        if node.disk.layout:
            _check_layout(source, (*path, "layout"), node.disk.layout)
        if node.boot == "disk":
            _check_against_storage(source, (*path, "layout"), cluster, node, node.disk)
        elif path[0] == "nodes" and not (node.os == "el9" and node.boot == "other"):
            place = source.document.place(*path)
            source.problems.warn(place, f"{node.entry} will not be installed to disk", "add `boot: disk`")


def _check_choice(source: Source, path: KeyPath, node: Node, disk: Disk, nodes: int) -> None:
    for key in ("serial", "wwn"):
        if getattr(disk, key) and nodes > 1:
            hint = "describe the disk by path, model or size, or give each node an entry of its own"
            source.error((*path, key), f"one {key} can't name a disk in each of {nodes:,} nodes", hint)
    if disk.max_size and disk.max_size < (disk.min_size or 0):
        source.error((*path, "max_size"), "max_size is less than min_size")
    elif disk.max_size and disk.max_size < least_mib(node):
        source.error((*path, "max_size"), f"the layout needs {least_mib(node)}M, which is over max_size")


def _check_layout(source: Source, path: KeyPath, declared: dict[str, Partition]) -> None:
    if "/" not in declared:
        source.error(path, "the layout has no /", f"add `/: {REST}`, or `/: 40G`")
    if len(declared) > MOST_PARTITIONS:
        source.error(path, f"the layout has more than {MOST_PARTITIONS} partitions")
    growing = [place for place, each in declared.items() if each.size is None]
    if growing[1:]:
        message = f"{growing[0]} and {growing[1]} can't both take the rest of the disk"
        source.error((*path, growing[1]), message, "give one of them a size")
    for place, each in declared.items():
        here = (*path, place)
        if _ON_ROOT.fullmatch(place):
            source.error(here, f"{place} can't be a partition of its own", "leave it on /")
        elif place == SWAP and "type" in each.model_fields_set:
            source.error((*here, "type"), "swap has no file system type", "give only its size")
        elif each.size and each.size < (least := layout.smallest_mib(place)):
            source.error(here, f"{each.size}M is too small for {place}", f"the least is {least}M")


def _check_against_storage(source: Source, path: KeyPath, cluster: Cluster, node: Node, disk: Disk) -> None:
    for place in disk.layout.keys() & cluster.storage.keys():
        shared = cluster.storage[place]
        is_client = not {*shared.groups, *shared.writers}.isdisjoint((*node.groups, "all"))
        if is_client and shared.server != node.name:
            message = f"{node.entry} also mounts {place} from `storage`, which would hide this partition"
            source.error((*path, place), message, "give one of them another mount point")
