"""Plan, deploy and rollback, with the lab started where it is the target."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.fanout.reach import hosts_for
from clustertool.model.selection import select_nodes

if TYPE_CHECKING:
    from clustertool.deploy.history import Deploy
    from clustertool.deploy.inputs import Inputs
    from clustertool.deploy.plan import Audience, Plan, Request, Result
    from clustertool.model.cluster import Cluster


@contextmanager
def connected(cluster: Cluster, selection: str | None = None) -> Iterator[Fleet]:
    """Connecting starts at once, so the modules that plan are imported only after this."""
    nodes = select_nodes(cluster, selection)
    if cluster.target == "lab" and not (cluster.state_dir / "ssh_config").exists():
        raise ClustertoolError(
            "the lab is not up", "start it with `clustertool deploy` or `clustertool lab up`"
        )
    with Fleet(hosts_for(cluster), cluster.deploy.connect_timeout) as fleet:
        fleet.connect(node.name for node in nodes)
        yield fleet


def plan(cluster: Cluster, request: Request) -> Plan:
    with connected(cluster, request.nodes) as fleet:
        from clustertool.deploy.session import Session

        return Session(fleet, cluster, request).plan()


def deploy(cluster: Cluster, request: Request, audience: Audience) -> Result:
    if cluster.target == "lab":
        _start_lab(cluster, request, audience)
    with connected(cluster, request.nodes) as fleet:
        from clustertool.deploy.session import Session

        return Session(fleet, cluster, request).deploy(audience)


def _start_lab(cluster: Cluster, request: Request, audience: Audience) -> None:
    from clustertool.deploy.records import cached_records
    from clustertool.deploy.refusals import renumbering
    from clustertool.workflows.lab import start_lab

    select_nodes(cluster, request.nodes)
    # Starting the lab would move its nodes before the deploy could object.
    if not request.readdress and (moved := renumbering(cluster, cached_records(cluster))):
        raise moved
    for note in cluster.unrehearsed:
        audience.report(f"Not rehearsed: {note}")
    start_lab(cluster, audience.report)


def history(cluster: Cluster) -> list[Deploy]:
    from clustertool.deploy.keeper import Keeper, keeper_of

    with connected(cluster, keeper_of(cluster)) as fleet:
        return Keeper(cluster, fleet).read(last=None)[1]


@contextmanager
def recorded_cluster(current: Cluster, number: int | None) -> Iterator[tuple[Cluster, Deploy, Inputs]]:
    """The cluster as an earlier deploy saw it, with today's secrets."""
    from clustertool.deploy.history import rollback_target
    from clustertool.deploy.inputs import Inputs
    from clustertool.deploy.keeper import Keeper, keeper_of
    from clustertool.model.load import load_cluster
    from clustertool.model.rehearsal import rehearse

    with connected(current, keeper_of(current)) as fleet:
        keeper = Keeper(current, fleet)
        record = rollback_target(keeper.read(last=None)[1], number)
        inputs = Inputs.from_archive(keeper.read_inputs(record))
    with tempfile.TemporaryDirectory(prefix=f"deploy-{record.number}-") as folder:
        inputs.write(Path(folder))
        earlier = replace(load_cluster(Path(folder, record.file)), home=current.home)
        if (earlier.name, keeper_of(earlier)) != (current.name, keeper_of(current)):
            hint = "take that version of the file from Git, and deploy it"
            raise ClustertoolError(f"deploy {record.number} had another cluster name or boot node", hint)
        yield (
            rehearse(earlier) if current.target == "lab" else replace(earlier, target="hardware"),
            record,
            inputs,
        )
