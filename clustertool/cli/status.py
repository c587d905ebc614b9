"""`clustertool status`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from clustertool.cli.options import cluster_options, json_option, open_cluster
from clustertool.cli.plan_view import echo
from clustertool.cli.tables import aligned, span

if TYPE_CHECKING:
    from clustertool.metal.status import Row

LONGEST_RANGE = 40


@click.command()
@click.argument("nodes", required=False)
@click.option("--full", is_flag=True, help="Show every node range and message, however long.")
@json_option
@cluster_options
def status(nodes: str | None, full: bool, as_json: bool, file: str | None, lab: bool) -> None:
    """Show each node's last boot stage, and the image that it runs and should run.

    Only the boot node is asked. The stages are dhcp, loader, script, image, identity and ready; an
    install adds installing and installed, and any may end in failed.

    \b
    Example:
      clustertool status @compute
    """
    from clustertool.deploy.boot_server import BootServer
    from clustertool.metal.status import describe, fold_rows
    from clustertool.model.selection import select_nodes
    from clustertool.workflows.changes import fleet_of

    cluster = open_cluster(file, lab, contacts_nodes=True)
    selected = select_nodes(cluster, nodes)
    with fleet_of(cluster) as fleet:
        states = BootServer(cluster, fleet).nodes()
    if as_json:
        click.echo(json.dumps(describe(selected, states), indent=2))
        return
    rows = [_cells(row, full) for row in fold_rows(selected, states, full)]
    echo(aligned([("NODES", "COUNT", "BOOT", "STAGE", "SINCE", "RUNNING", "WANTED", "NOTE"), *rows]))


def _cells(row: Row, full: bool) -> tuple[str, ...]:
    from clustertool.model.ranges import fold

    names, like = fold(row.names), row.likeness
    if not full and len(names) > LONGEST_RANGE and "," in names[:LONGEST_RANGE]:
        names = names[:LONGEST_RANGE].rpartition(",")[0] + ",..."
    is_ours = like.boot != "other"
    return (
        names,
        str(len(row.names)),
        like.boot,
        (like.stage or ("never seen" if is_ours else "-")) + " (stuck)" * like.stuck,
        " to ".join(dict.fromkeys(map(span, row.ages))) or "-",
        like.running or "-",
        like.wanted or "-",
        "; ".join(filter(None, dict.fromkeys((row.detail, *like.notes))))
        if is_ours
        else "not booted by clustertool",
    )
