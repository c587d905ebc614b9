"""The questions of `clustertool usage`. Each answer is a table, with its weightiest rows first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from clustertool.usage import nodes
from clustertool.usage.files import Damage
from clustertool.usage.query import Query, omissions, selected_jobs
from clustertool.usage.records import KINDS, Job, Launch

TIME_COLUMNS = ("start", "end")
_JOB = ("job", "user", "kind", "start", "end", "reserved", "widest", "peak", "launches")
_TOTALS = ("jobs", "launches", "node_hours", "idle_node_hours", "idle_percent")
_LAUNCH = ("job", "launch", "user", "command", "nodes", "start", "end", "failure")


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    total: int
    rows: Iterable[Sequence[Any]]  # made only as far as they are shown
    jobs: Iterable[Job] = ()


def _hours(seconds: int) -> float:
    return round(seconds / 3600, 2)


def _idleness(held: int, idle: int) -> tuple[float, float, int]:
    return _hours(held), _hours(idle), round(100 * idle / held) if held else 0


def _of_jobs(
    title: str, jobs: list[Job], more: Sequence[str], cells: Callable[[Job], Sequence[Any]]
) -> Table:
    common = attrgetter("id", "user", "kind", "start", "end", "reserved", "widest", "peak", "launch_count")
    return Table(title, (*_JOB, *more), len(jobs), ((*common(job), *cells(job)) for job in jobs), jobs)


def _launch_row(job: Job, launch: Launch) -> tuple[Any, ...]:
    return (
        job.id,
        launch.id,
        launch.user,
        launch.command,
        launch.nodes,
        launch.start,
        launch.end,
        launch.failure,
    )


def _totals(jobs: list[Job], field: str) -> dict[str, tuple[Any, ...]]:
    groups = defaultdict(list)
    for name, job in zip(map(attrgetter(field), jobs), jobs):
        groups[name].append(job)
    totals = {}
    for name, own in groups.items():
        launches = held = idle = 0
        for job in own:
            seconds = job.reserved * (job.end - job.start)
            launches += job.launch_count
            held += seconds
            if seconds > job.busy:
                idle += seconds - job.busy
        totals[name] = (name, len(own), launches, *_idleness(held, idle))
    return totals


def summary(jobs: list[Job], query: Query) -> Table:
    totals = _totals(jobs, "kind")
    rows = [totals[kind] for kind in KINDS if kind in totals]
    return Table("Jobs by kind", ("kind", *_TOTALS), len(rows), rows)


def users(jobs: list[Job], query: Query) -> Table:
    rows = sorted(_totals(jobs, "user").values(), key=lambda row: (-row[3], row[0]))
    return Table("Use by user", ("user", *_TOTALS), len(rows), rows)


def applications(jobs: list[Job], query: Query) -> Table:
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    people = defaultdict(set)
    for job in jobs:
        for command, (count, seconds) in job.applications.items():
            own = totals[command]
            own[0] += 1
            own[1] += count
            own[2] += seconds
            people[command].add(job.user)
    ordered = sorted(totals.items(), key=lambda item: (-item[1][2], item[0]))
    rows = [(name, len(people[name]), own[0], own[1], _hours(own[2])) for name, own in ordered]
    return Table(
        "Use by application", ("application", "users", "jobs", "launches", "node_hours"), len(rows), rows
    )


def every_job(jobs: list[Job], query: Query) -> Table:
    latest = sorted(jobs, key=attrgetter("end"), reverse=True)
    return _of_jobs("Jobs", latest, ["applications"], lambda job: [", ".join(job.applications)])


def packed(jobs: list[Job], query: Query) -> Table:
    """Large enough, but with no launch that is, and with launches side by side on different nodes."""
    size = query.threshold or 0
    found = [job for job in jobs if job.widest < size <= job.reserved and job.peak > job.widest]
    found.sort(key=attrgetter("held"), reverse=True)
    title = f"Jobs that reached {size} nodes only by packing"
    return _of_jobs(title, found, ["node_hours"], lambda job: [_hours(job.held)])


def idle(jobs: list[Job], query: Query) -> Table:
    found = [job for job in jobs if job.reserved * (job.end - job.start) > job.busy]
    found.sort(key=lambda job: job.busy - job.reserved * (job.end - job.start))
    return _of_jobs("Idle node-hours", found, _TOTALS[2:], lambda job: _idleness(job.held, job.idle))


def storms(jobs: list[Job], query: Query) -> Table:
    found = [job for job in jobs if job.burst >= query.rate or job.launch_count >= query.launches]
    found.sort(key=attrgetter("launch_count"), reverse=True)
    title = f"Launch storms: {query.rate} in a minute, or {query.launches} in all"
    return _of_jobs(title, found, ["busiest_minute"], lambda job: [job.burst])


def failures(jobs: list[Job], query: Query) -> Table:
    found = [(job, Launch._make(launch)) for job in jobs for launch in job.failures]
    found.sort(key=lambda pair: -pair[1].end)
    rows = (_launch_row(*pair) for pair in found)
    return Table("Out-of-memory kills and crashes", _LAUNCH, len(found), rows, (job for job, _ in found))


def running(jobs: list[Job], query: Query) -> Table:
    node, at = query.node or "", query.at or 0
    holders, rows = [], []
    for job in jobs:
        holds_node = nodes.holds(job.nodes, node)
        if job.nodes and not holds_node:
            continue
        there = [
            each for each in job.launches() if each.start <= at <= each.end and nodes.holds(each.nodes, node)
        ]
        if holds_node and not there:
            there = [Launch(job.start, job.end, "", job.user, "(reserved, no launch)", job.nodes)]
        rows += [(*_launch_row(job, launch), launch.command_line) for launch in there]
        holders += [job] * bool(there)
    return Table(f"Running on {node}", (*_LAUNCH, "command_line"), len(rows), rows, holders)


def launches(jobs: list[Job], query: Query) -> Table:
    rows = (
        (*_launch_row(job, each), each.mpmd, each.command_line) for job in jobs for each in job.launches()
    )
    return Table(
        "Launches", (*_LAUNCH, "mpmd", "command_line"), sum(job.launch_count for job in jobs), rows, jobs
    )


_QUESTIONS = {"jobs": every_job} | {
    ask.__name__: ask
    for ask in (summary, packed, idle, storms, applications, users, failures, running, launches)
}


def answer(paths: Sequence[Path], query: Query) -> dict[str, Any]:
    """Plain values only, like the query."""
    damage = Damage()
    jobs = selected_jobs(paths, query, damage)
    tables = {name: _QUESTIONS[name](jobs, query) for name in query.questions}
    named = {id(job): job for table in tables.values() for job in islice(table.jobs, query.limit)}
    return {
        "jobs": len(jobs),
        "start": min(map(attrgetter("start"), jobs), default=None),
        "end": max(map(attrgetter("end"), jobs), default=None),
        "tables": [
            {"question": name, "title": title, "columns": columns, "total": total}
            | {"rows": list(islice(rows, query.limit))}
            for name, (title, columns, total, rows, _) in tables.items()
        ],
        "timelines": list(named.values()) if query.timelines else [],
        "warnings": damage.report()
        + [line for path in paths if path.is_dir() for line in omissions(path, query)],
    }
