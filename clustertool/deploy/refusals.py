"""Reasons not to deploy, and things to know before deploying."""

from __future__ import annotations

from typing import Any

from clustertool.deploy.plan import Plan
from clustertool.deploy.records import Records
from clustertool.errors import ClustertoolError
from clustertool.model.cluster import Cluster, Node
from clustertool.model.ranges import fold

_SIZES = {"memory": "MiB of memory", "cpus": "CPUs"}
_READDRESS = (
    "to cut a node from a range, split the range and give the second part its old first address; "
    "if the nodes have really moved, deploy with --readdress"
)


def node_record(node: Node) -> dict[str, Any]:
    return {"addresses": node.addresses, "memory": node.memory, "cpus": node.cpus}


def renumbering(cluster: Cluster, records: Records) -> ClustertoolError | None:
    moves = {
        node.name: f"{node.name} from {before} to {node.addresses[network]}"
        for node in cluster.nodes.values()
        for network, before in records.nodes.get(node.name, {}).get("addresses", {}).items()
        if node.addresses.get(network, before) != before
    }
    if not moves:
        return None
    return ClustertoolError(
        f"the file would readdress {fold(moves)} ({next(iter(moves.values()))})", _READDRESS
    )


def review(plan: Plan, records: Records) -> None:
    """Adds the refusals and warnings that the observations call for."""
    _systems(plan)
    if not plan.request.readdress:
        _identities(plan)
    for size in _SIZES:
        _sizes(plan, records, size)
    if gone := records.nodes.keys() - plan.cluster.nodes.keys():
        plan.warnings.append(
            f"{fold(gone)} left the file, and will be left as it is; "
            "to clean a node first, deploy it once with `groups: []`"
        )
    if waiting := [name for name, found in plan.observations.items() if found["unconfirmed"]]:
        plan.warnings.append(f"{fold(waiting)}: a guarded change is not confirmed yet, and may undo itself")
    reached = plan.observations.keys() | plan.pending.keys()
    left_out = [node.name for node in plan.cluster.groups["compute"] if node.name not in reached]
    if left_out and any(each["subject"] == "/etc/slurm/slurm.conf" for _, _, each in plan.differences()):
        plan.warnings.append(f"{fold(left_out)} will keep the old slurm.conf until deployed too")


def _systems(plan: Plan) -> None:
    wrong: dict[tuple[str, str], list[str]] = {}
    for name, observation in plan.observations.items():
        found, declared = observation["facts"]["os"], plan.cluster.nodes[name].os
        if found != declared:
            wrong.setdefault((found, declared), []).append(name)
    for (found, declared), names in wrong.items():
        message = f"{fold(names)} runs {plan.redact(found)}, but the file says {declared}"
        plan.refusals.append(ClustertoolError(message, "set `os` on the node or its group"))


def _identities(plan: Plan) -> None:
    impostors = {}
    for name, observation in plan.observations.items():
        hostname = observation["facts"]["hostname"]
        claim = observation["deployed_as"] or (hostname if hostname in plan.cluster.nodes else name)
        if claim != name:
            impostors[name] = plan.redact(claim)
    if impostors:
        name, claim = next(iter(impostors.items()))
        message = f"other nodes answer for {fold(impostors)}: the machine at {name}'s address is {claim}"
        plan.refusals.append(ClustertoolError(message, _READDRESS))


def _sizes(plan: Plan, records: Records, size: str) -> None:
    """Slurm drains a node with less than it was told. A new such figure is refused; lost hardware is not."""
    short: dict[tuple[int, bool], dict[str, int]] = {}
    for name, observation in plan.observations.items():
        node = plan.cluster.nodes[name]
        declared, reported = getattr(node, size), observation["facts"][size]  # type: ignore[literal-required]
        if declared and reported < declared:
            is_new = "compute" in node.groups and records.nodes.get(name, {}).get(size) != declared
            short.setdefault((declared, is_new), {})[name] = reported
    for (declared, is_new), nodes in short.items():
        least = min(nodes.values())
        message = f"{fold(nodes)}: the file declares {declared} {_SIZES[size]}, but the node reports {least}"
        if is_new:
            hint = f"declare at most {least}, or leave `{size}` out to have it measured"
            plan.refusals.append(ClustertoolError(f"{message}, so Slurm would drain it", hint))
        else:
            plan.warnings.append(message)
