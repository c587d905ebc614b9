"""The slurm section: partitions become node names, and accounts and switches must form trees."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from clustertool.model import ranges
from clustertool.model.cluster import DEFAULT_ACCOUNT, Node
from clustertool.model.problems import BadValueError, quoted
from clustertool.model.sections.policy import Reservation
from clustertool.model.sections.slurm import Partition, Slurm
from clustertool.model.selection import select_names
from clustertool.model.source import Source

DEFAULT_PARTITION = "normal"
Groups = Mapping[str, tuple[Node, ...]]


def resolve_partitions(
    source: Source, slurm: Slurm, nodes: dict[str, Node], groups: Groups
) -> dict[str, Partition]:
    partitions = slurm.partitions or {DEFAULT_PARTITION: Partition.model_construct()}
    default = _default_partition(source, partitions)
    resolved = {}
    for name, partition in partitions.items():
        if name.upper() == "DEFAULT":
            message = "Slurm reads a partition named default as defaults for the others"
            source.error(("slurm", "partitions", name), message, "rename it, and add `default: true`")
        members = _members(source, "partition", name, partition.nodes, nodes, groups)
        resolved[name] = partition.model_copy(update={"nodes": members, "default": name == default})
    return resolved


def _default_partition(source: Source, partitions: dict[str, Partition]) -> str | None:
    """The one marked, else the first that doesn't say `default: false`."""
    marked = [name for name, partition in partitions.items() if partition.default]
    for name in marked[1:]:
        first = source.document.place("slurm", "partitions", marked[0], "default")
        message = f"{name} is a second default partition, after {marked[0]} at {first}"
        source.error(("slurm", "partitions", name, "default"), message, "keep `default: true` on one")
    unmarked = [
        name for name, each in partitions.items() if "default" not in each.model_fields_set and each.nodes
    ]
    return next(iter(marked + unmarked), None)


def resolve_reservations(
    source: Source, slurm: Slurm, nodes: dict[str, Node], groups: Groups
) -> dict[str, Reservation]:
    return {
        name: each.model_copy(
            update={"nodes": _members(source, "reservation", name, each.nodes, nodes, groups)}
        )
        for name, each in slurm.reservations.items()
    }


def minutes(time: str | None) -> int | None:
    """A time limit as Slurm reads it, rounded up; None for no limit."""
    if not time or time.isalpha():
        return None
    days, _, clock = time.rpartition("-")
    parts = clock.split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = int(days or 0) * 86_400 + sum(
        int(part) * unit for part, unit in zip(parts, units, strict=False)
    )
    return -(-seconds // 60)


def _members(
    source: Source, kind: str, name: str, selections: tuple[str, ...], nodes: dict[str, Node], groups: Groups
) -> tuple[str, ...]:
    path = ("slurm", f"{kind}s", name, "nodes")
    selected: set[str] = set()
    for selection in selections:
        try:
            selected |= select_names(nodes, groups, selection)
        except BadValueError as error:
            if not source.has_lost_nodes():
                source.error((*path, selection), f"{kind} {name}: {error.message}", error.hint)
    members = tuple(node.name for node in groups["compute"] if node.name in selected)
    if len(members) < len(selected) and not source.has_lost_nodes():
        others = quoted(ranges.fold(selected.difference(members)))
        source.error(path, f"{kind} {name}: {others} is not in the compute group", "only those run jobs")
    return members


def check_accounts(source: Source, slurm: Slurm) -> None:
    known = dict.fromkeys((*slurm.accounts, DEFAULT_ACCOUNT, "root"))
    parents = {name: account.parent for name, account in slurm.accounts.items() if account.parent}
    if "root" in slurm.accounts:
        source.error(("slurm", "accounts", "root"), "the account root is Slurm's own", "choose another name")
    for name, parent in parents.items():
        source.check_reference(
            ("slurm", "accounts", name, "parent"), "account", parent, known, ("slurm", "accounts")
        )
    for cycle in _cycles(parents):
        message = f"accounts are their own ancestors: {' -> '.join(cycle)}"
        source.error(("slurm", "accounts", cycle[0], "parent"), message, "remove one of these parents")


def resolve_switches(source: Source, slurm: Slurm, samples: list[Node]) -> dict[str, tuple[str, ...]]:
    """Expands ranges of children, and checks that switches and compute nodes hang in one tree."""
    compute = [node for node in samples if "compute" in node.groups]
    leaves = {node.switch: node for node in samples if node.switch}
    known = dict.fromkeys((*leaves, *slurm.switches))
    resolved = {}
    for name, written in slurm.switches.items():
        path = ("slurm", "switches", name)
        resolved[name] = children = _children(source, name, written)
        if children and name in leaves and "compute" in leaves[name].groups:
            message = f"the switch {name} has both switches and nodes, such as {leaves[name].name}"
            source.error(path, message, "Slurm allows one kind: put the nodes on a switch below it")
        unknown = [child for child in children if child not in known]
        if unknown and ("nodes",) not in source.damaged:
            hint = source.problems.suggest(unknown[0], known, "name it as some node's `switch`")
            source.error((*path, unknown[0]), f"there is no switch {quoted(ranges.fold(unknown))}", hint)
    _check_tree(source, resolved, compute)
    return resolved


def _children(source: Source, name: str, written: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(ranges.expand(",".join(written)))) if written else ()
    except BadValueError as error:
        source.error(("slurm", "switches", name), error.message, error.hint)
        source.drop(("slurm", "switches", name))
        return ()


def _check_tree(source: Source, switches: dict[str, tuple[str, ...]], compute: list[Node]) -> None:
    parents: dict[str, str] = {}
    for name, children in switches.items():
        for child in children:
            if parents.setdefault(child, name) != name:
                message = f"the switch {quoted(child)} is below both {parents[child]} and {name}"
                source.error(("slurm", "switches", name, child), message, "describe parallel switches as one")
                break
    for cycle in _cycles(parents):
        message = f"switches form a loop: {' -> '.join(cycle)}"
        source.error(("slurm", "switches", cycle[0]), message, "list under each switch only those below it")
    leaves = dict.fromkeys(node.switch for node in compute if node.switch)
    if not leaves or source.damaged & {("nodes",), ("groups",), ("slurm", "switches")}:
        return
    for node in compute:
        if not node.switch:
            message = f"{node.entry} has no switch, though other compute nodes do"
            source.error(
                ("nodes", node.entry), message, "Slurm's tree must hold them all: add `switch: NAME`"
            )
    tops = [name for name in {**leaves, **{n: c for n, c in switches.items() if c}} if name not in parents]
    if len(tops) > 1:
        source.problems.warn(
            source.document.place("slurm", "switches"),
            f"nothing joins the switches {quoted(ranges.fold(tops))}, so no job can span them",
            "list them under one switch in slurm.switches",
        )


def _cycles(parents: dict[str, str]) -> Iterator[list[str]]:
    visited: set[str] = set()
    for name in parents:
        trail = []
        while name in parents and name not in visited:
            visited.add(name)
            trail.append(name)
            name = parents[name]
        if name in trail:
            yield [*trail[trail.index(name) :], name]
