"""Runs a command's work on its targets, has it reported, and sums up what failed."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Awaitable, Callable

from clustertool.c3.session import Session
from clustertool.c3.spool import Output
from clustertool.c3.targets import Target
from clustertool.fanout.channel import STDOUT
from clustertool.fanout.each import Outcome, attempt, together
from clustertool.fanout.link import Link
from clustertool.model.ranges import fold

NODE_FAILED = 2
TRANSPORT_FAILED = 255


class Run:
    """What becomes of one target."""

    def __init__(self, session: Session, target: Target) -> None:
        self.target = target
        self.outcome = Outcome(None, "not started")
        self.stdout = Output(session.spool)
        self.stderr = Output(session.spool)

    def receive(self, stream: int, data: bytes) -> None:
        (self.stdout if stream == STDOUT else self.stderr).add(data)

    def finish(self, outcome: Outcome) -> None:
        lost = self.stdout.lost or self.stderr.lost
        self.outcome = Outcome(None, lost) if lost else outcome
        self.stdout.end()
        self.stderr.end()


Work = Callable[[Run, Link], Awaitable[int]]
Driver = Callable[[list[Run]], Awaitable[None]]
Report = Callable[[Session, list[Run]], Awaitable[None]]


def over_ssh(session: Session, work: Work) -> Driver:
    async def one(run: Run) -> None:
        run.outcome = Outcome(None, "interrupted")
        host, seconds = run.target.host, session.connect_timeout
        # A remote head applies the timeout to each of its nodes itself.
        timeout = None if run.target.relays else session.timeout
        run.finish(await attempt(session.links, host, lambda link: work(run, link), seconds, timeout))

    return lambda runs: together(map(one, runs), session.fanout)


async def perform(session: Session, targets: list[Target], driver: Driver, report: Report) -> list[Run]:
    runs = [Run(session, target) for target in targets]
    reporting = asyncio.ensure_future(report(session, runs))
    try:
        try:  # noqa: SIM105
            await driver(runs)
        except asyncio.CancelledError:
            pass  # Ctrl-C: the commands have been ended, and what they printed is still worth having.
        for run in runs:
            if not run.stdout.ended:
                run.finish(run.outcome)
        await reporting
    finally:
        reporting.cancel()
    _summarise(session, runs)
    return runs


def _summarise(session: Session, runs: list[Run]) -> None:
    failed = [run for run in runs if run.outcome.status != 0]
    reasons: dict[tuple[str, str], list[str]] = {}
    for run in failed:
        status, error, unreachable = run.outcome
        reason = ("unreachable" if unreachable else "failed", error or f"exit status {status}")
        reasons.setdefault(reason, []).append(run.target.name)
    for (kind, why), names in sorted(reasons.items()):
        session.warn(f"{kind}: {fold(names)}: {why}")
    nodes = [run.target.name for run in failed if not run.target.relays]
    if len(reasons) > 1 and nodes and "head" not in session.arguments:
        session.warn(f"to try these again: -w {shlex.quote(fold(nodes))}")


def any_failure(runs: list[Run]) -> int:
    return NODE_FAILED if any(run.outcome.status != 0 for run in runs) else 0


def last_failure(runs: list[Run]) -> int:
    """The status that C3 would have had from ssh or rsync."""
    statuses = [run.outcome.status for run in runs if run.outcome.status != 0]
    return (statuses[-1] or TRANSPORT_FAILED) if statuses else 0
