"""The commands that only read the configuration: clist, cname and cnum."""

from __future__ import annotations

import json
from collections.abc import Callable

from clustertool.c3 import reports
from clustertool.c3.conf import C3Cluster
from clustertool.c3.job import Run, any_failure, over_ssh, perform
from clustertool.c3.relay import relay
from clustertool.c3.session import Session
from clustertool.c3.targets import Section, Target, choose_sections
from clustertool.errors import ClustertoolError

_HEADINGS = {
    "direct local": "nodes from cluster:",
    "direct remote": "remote cluster:",
    "indirect remote": "local name for cluster:",
}


def _kind(session: Session, cluster: C3Cluster) -> str:
    if cluster.external is None:
        return "indirect remote"
    return "direct local" if session.inventory.is_local(cluster) else "direct remote"


def _refuse_operands(session: Session) -> None:
    if session.arguments.operands:
        raise ClustertoolError(
            f"unexpected {session.arguments.operands[0]!r}", f"see {session.arguments.name} --help"
        )


async def clist(session: Session) -> int:
    _refuse_operands(session)
    kinds = {name: _kind(session, cluster) for name, cluster in session.inventory.clusters.items()}
    if "json" in session.arguments:
        session.print(
            json.dumps({"clusters": [{"cluster": name, "kind": kind} for name, kind in kinds.items()]})
        )
        return 0
    for name, kind in kinds.items():
        session.print(f"cluster  {name}  is {'an' if kind.startswith('i') else 'a'} {kind} cluster")
    return 0


async def cname(session: Session) -> int:
    _refuse_operands(session)
    return await _list(session, Section.positions, "cluster:  {cluster} ; node name:  {node}")


async def cnum(session: Session) -> int:
    wanted = {name for operand in session.arguments.operands for name in operand.split()}
    if not wanted:
        raise ClustertoolError("no node was named", "see cnum --help")

    def positions(section: Section) -> list[int]:
        return [position for position, name in enumerate(section.cluster.nodes) if name in wanted]

    return await _list(session, positions, "{node} is at index {position} in cluster {cluster}")


async def _list(session: Session, positions: Callable[[Section], list[int]], line: str) -> int:
    as_json = "json" in session.arguments
    found = [
        (section, [] if section.cluster.external is None else positions(section))
        for section in await choose_sections(session)
    ]
    rows: list[dict[str, object]] = []
    runs: list[Run] = []
    for section, chosen in found:
        cluster = section.cluster
        own = [{"cluster": cluster.name, "node": cluster.nodes[index], "position": index} for index in chosen]
        if as_json:
            if cluster.external is None:
                raise ClustertoolError(
                    f"only {cluster.internal} knows the nodes of {cluster.name}; ask it for JSON"
                )
            rows += own
            continue
        session.print(f"{_HEADINGS[_kind(session, cluster)]}  {cluster.name}")
        for row in own:
            session.print(line.format(**row))
        if cluster.external is None and "dryrun" not in session.arguments:
            head = Target(
                section, cluster.internal, session.inventory.host(cluster.internal, section.user), True
            )
            driver = over_ssh(
                session, lambda run, link: relay(session, run, link, session.arguments.operands)
            )
            runs += await perform(session, [head], driver, reports.plain)
    if as_json:
        session.print(json.dumps({"nodes": rows}))
    return any_failure(runs)
