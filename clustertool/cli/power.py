"""`clustertool power`, and what `bootdev` and `console` share with it."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from clustertool.cli.changing import finish
from clustertool.cli.options import Command, cluster_options, json_option, open_cluster, yes_option
from clustertool.cli.plan_view import echo
from clustertool.errors import ClustertoolError, UsageError

if TYPE_CHECKING:
    from clustertool.metal.bmc import Endpoint
    from clustertool.metal.operations import Operations
    from clustertool.metal.parallel import Outcomes
    from clustertool.model.cluster import Cluster


def _seconds(name: str, default: float, least: float, text: str) -> Callable[[Command], Command]:
    def check(context: click.Context, option: click.Parameter, value: float) -> float:
        if math.isnan(value):
            raise click.BadParameter("expected a number of seconds")
        return value

    kind = click.FloatRange(least, 3600)
    return click.option(
        name, type=kind, default=default, show_default=True, metavar="SECONDS", callback=check, help=text
    )


timeout_option = _seconds("--timeout", 10, 0.1, "How long a BMC may take to answer.")
wait_option = _seconds("--wait", 60, 0, "How long a BMC may take to confirm a change.")
_stagger_option = _seconds("--stagger", 0.2, 0, "The time between one power-on and the next.")
_force_option = click.option(
    "--force", is_flag=True, help="Cut nodes with jobs, boot and sdb nodes, and this machine too."
)


def bmc_options(command: Command) -> Command:
    return click.argument("nodes")(timeout_option(json_option(cluster_options(command))))


def open_bmcs(nodes: str, timeout: float, file: str | None, lab: bool) -> tuple[Cluster, list[Endpoint]]:
    from clustertool.metal.endpoints import find_endpoints, select_bmcs
    from clustertool.model.rehearsal import rehearse

    cluster = open_cluster(file, lab, contacts_nodes=False)
    cluster = rehearse(cluster) if cluster.target == "lab" else cluster
    return cluster, find_endpoints(cluster, select_bmcs(cluster, nodes), timeout)


def run_on_each(operations: Operations, work: Callable[[Endpoint], str], as_json: bool, **where: Any) -> None:
    from clustertool.metal.parallel import on_each

    _, endpoints = open_bmcs(**where)
    with _interruptible(operations, as_json) as outcomes:
        on_each(endpoints, work, outcomes)
    report_outcomes(outcomes, as_json)


@click.group()
def power() -> None:
    """Switch nodes on and off through their BMCs, over IPMI or Redfish.

    \b
    Example:
      clustertool secret set bmc_password && clustertool power on @compute
    """


@power.command()
@bmc_options
def status(**options: Any) -> None:
    """Ask the BMCs whether their nodes are on.

    \b
    Example:
      clustertool power status @all
    """
    from clustertool.metal.operations import Operations

    operations = Operations(wait=0)
    run_on_each(operations, operations.status, **options)


@power.command()
@_stagger_option
@wait_option
@bmc_options
def on(stagger: float, wait: float, **options: Any) -> None:
    """Switch nodes on, one shortly after another.

    \b
    Example:
      clustertool power on 'nid[00001-00064]' --stagger 1
    """
    from clustertool.metal.operations import Operations

    operations = Operations(wait, stagger)
    run_on_each(operations, operations.on, **options)


@power.command()
@_force_option
@wait_option
@bmc_options
def off(**options: Any) -> None:
    """Cut the power at once, with no shutdown. Refused if Slurm has jobs there, or cannot be asked.

    \b
    Example:
      clustertool power off nid00007
    """
    _cut(is_cycle=False, stagger=0, **options)


@power.command()
@_force_option
@_stagger_option
@wait_option
@bmc_options
def cycle(**options: Any) -> None:
    """Cut the power as `off` does, then switch on. A node that is off is switched on.

    \b
    Example:
      clustertool power cycle nid00007
    """
    _cut(is_cycle=True, **options)


@power.command()
@click.option("--replace", is_flag=True, help="Accept certificates that differ from the pinned ones.")
@yes_option
@bmc_options
def trust(
    nodes: str, replace: bool, yes: bool, timeout: float, as_json: bool, file: str | None, lab: bool
) -> None:
    """Pin the certificates that Redfish BMCs present now. No password is sent.

    \b
    Example:
      clustertool power trust @compute
    """
    from clustertool.metal.endpoints import select_bmcs
    from clustertool.metal.parallel import Outcome
    from clustertool.metal.pins import add_pins, pins_path
    from clustertool.metal.trust import find_new_pins

    cluster = open_cluster(file, lab, contacts_nodes=False)
    outcomes: Outcomes = {}
    if new := find_new_pins(cluster, select_bmcs(cluster, nodes), timeout, replace, outcomes):
        echo([f"{node} SHA-256 {pin}" for node, pin in new.items()], err=True)
        if not yes and not sys.stdin.isatty():
            raise UsageError("there is no terminal to ask on, so nothing was pinned", "add --yes")
        if not yes and not click.confirm("Trust these certificates with the BMC passwords?", err=True):
            raise ClustertoolError("Declined; nothing was pinned.")
        add_pins(cluster, new)
        outcomes.update(dict.fromkeys(new, Outcome(True, "pinned")))
        echo([f"Commit {pins_path(cluster)}, which has changed."], err=True)
    report_outcomes(outcomes, as_json)


def _cut(is_cycle: bool, force: bool, stagger: float, wait: float, as_json: bool, **where: Any) -> None:
    from clustertool.metal.cutting import cut
    from clustertool.metal.operations import Operations
    from clustertool.metal.parallel import summarise

    cluster, endpoints = open_bmcs(**where)
    operations = Operations(wait, stagger)

    def last_words(own: str) -> None:
        results, failures = _lines(summarise(outcomes))
        echo(["So far:", *results, *failures, f"Now cutting {own}, which is this machine."], err=True)

    with _interruptible(operations, as_json) as outcomes:
        refusals = cut(
            cluster, endpoints, operations, outcomes, cycle=is_cycle, force=force, last_words=last_words
        )
    report_outcomes(outcomes, as_json, refusals)


@contextmanager
def _interruptible(operations: Operations, as_json: bool) -> Iterator[Outcomes]:
    """After Ctrl-C the admin needs to know which nodes were done."""
    from clustertool.cli.main import INTERRUPTED

    outcomes: Outcomes = {}
    try:
        yield outcomes
    except KeyboardInterrupt:
        so_far = dict(outcomes)
        operations.stop()
        echo(["Interrupted."], err=True)
        report_outcomes(so_far, as_json, status=INTERRUPTED)


def report_outcomes(
    outcomes: Outcomes, as_json: bool, refusals: list[str] | None = None, status: int = 0
) -> None:
    from clustertool.metal.parallel import summarise

    report = summarise(outcomes, refusals or ())
    report["succeeded"] &= not status
    if not as_json:
        results, failures = _lines(report)
        echo(results)
        echo(failures, err=True)
    finish(report, as_json, status or int(not report["succeeded"]))


def _lines(report: dict[str, Any]) -> tuple[list[str], list[str]]:
    errors = [
        ClustertoolError(f"{each['nodes']}: {each['cause']}", each["hint"]) for each in report["failures"]
    ]
    if report["refusals"]:
        message = "\n  ".join(["Refused, and no node was changed:", *report["refusals"]])
        errors.append(ClustertoolError(message, "leave those nodes out, or add --force"))
    return [f"{each['nodes']}: {each['state']}" for each in report["results"]], list(map(str, errors))
