"""Jobs and their steps from Slurm's accounting."""

from __future__ import annotations

import os
import secrets
import signal
import subprocess
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from clustertool.errors import ClustertoolError
from clustertool.usage import nodes
from clustertool.usage.records import OUT_OF_MEMORY, SEGFAULT, Job, Launch, make_job

SCRIPT = "(job script)"
_JOBS_PER_QUERY = 1000
_TIMEOUT = 1800
_SCRIPT_STEPS = ("batch", "interactive")
_CRASHES = {
    signal.SIGSEGV: SEGFAULT,
    signal.SIGABRT: "abort",
    signal.SIGBUS: "bus error",
    signal.SIGFPE: "arithmetic error",
    signal.SIGILL: "illegal instruction",
}
_CRASHES_BY_STATUS = {f"0:{number:d}": name for number, name in _CRASHES.items()}


class Row(NamedTuple):
    """The fields are sacct's."""

    jobid: str
    user: str
    uid: str
    start: str
    end: str
    state: str
    exitcode: str
    nodelist: str
    jobname: str
    submitline: str

    @property
    def job(self) -> str:
        """7 for each part of the heterogeneous job 7+0, 7+1; but 7_1 for an array's task."""
        return self.jobid.partition(".")[0].partition("+")[0]

    @property
    def step(self) -> str:
        return self.jobid.partition(".")[2].partition("+")[0]

    @property
    def has_run(self) -> bool:
        return self.start.isdigit() and self.nodelist not in ("", "None assigned", "(null)")

    def ended(self, otherwise: int) -> int:
        return max(int(self.start), int(self.end) if self.end.isdigit() else otherwise)


def jobs_during(day: date, following: date, now: int) -> Iterator[tuple[Job, bool]]:
    """Each job that ran that day, and whether it has ended. One that hasn't is cut off at `now`."""
    window = ("--allocations", f"--starttime={day}T00:00:00", f"--endtime={following}T00:00:00")
    ids = list(dict.fromkeys(row.job for row in _query(*window) if row.has_run))
    # By ID, since a window of time would leave out the steps of other days.
    for first in range(0, len(ids), _JOBS_PER_QUERY):
        chosen = dict.fromkeys(ids[first : first + _JOBS_PER_QUERY])
        yield from assemble((row for row in _query(f"--jobs={','.join(chosen)}") if row.job in chosen), now)


def _query(*options: str) -> list[Row]:
    delimiter = secrets.token_hex(8)  # Names may hold any fixed one, and newlines too.
    command = ["sacct", "--allusers", "--local", "--duplicates", "--noheader", "--parsable"]
    command += [f"--delimiter={delimiter}", f"--format={','.join(Row._fields)}", *options]
    environment = {**os.environ, "SLURM_TIME_FORMAT": "%s"}
    try:
        done = subprocess.run(command, capture_output=True, env=environment, timeout=_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else f"no answer in {_TIMEOUT} s"
        raise ClustertoolError(f"can't run sacct: {cause}") from None
    if done.returncode:
        raise ClustertoolError(f"sacct failed: {done.stderr.decode(errors='replace').strip()[-400:]}")
    return parse(done.stdout.decode(errors="replace"), delimiter)


def parse(output: str, delimiter: str) -> list[Row]:
    *fields, rest = output.split(delimiter)
    size = len(Row._fields)
    if rest.strip() or len(fields) % size:
        raise ClustertoolError(f"sacct's answer is not made of rows of {size} fields")
    return [Row(fields[at].lstrip(), *fields[at + 1 : at + size]) for at in range(0, len(fields), size)]


class _Run:
    """One run of a job. An ID has several if the job was requeued or resized, or the ID was reused."""

    def __init__(self) -> None:
        self.parts: list[Row] = []
        self.steps: dict[str, list[Row]] = {}

    def takes(self, part: Row, now: int) -> bool:
        first = self.parts[0]
        at_once = int(part.start) <= first.ended(now) and int(first.start) <= part.ended(now)
        return at_once and all(each.jobid != part.jobid for each in self.parts)


def assemble(rows: Iterable[Row], now: int) -> Iterator[tuple[Job, bool]]:
    runs: dict[str, list[_Run]] = {}
    run = None
    for row in rows:
        if row.step:
            if run and row.has_run:
                run.steps.setdefault(row.step, []).append(row)
        elif row.has_run:
            known = runs.setdefault(row.job, [])
            run = next((each for each in known if each.takes(row, now)), None)
            if not run:
                run = _Run()
                known.append(run)
            run.parts.append(row)
        else:
            run = None
    for known in runs.values():
        for run in known:
            yield _job(run, now), all(part.end.isdigit() for part in run.parts)


def _job(run: _Run, now: int) -> Job:
    first = run.parts[0]
    user = first.user or first.uid
    start, end = min(int(part.start) for part in run.parts), max(part.ended(now) for part in run.parts)
    steps = {name: _launch(parts, user, end) for name, parts in run.steps.items()}
    # A script that launches nothing is itself the application, on the job's first node.
    names = [name for name in steps if name.isdigit()] or [name for name in steps if name in _SCRIPT_STEPS]
    launches = sorted((steps.pop(name) for name in names), key=lambda launch: launch.end)
    failures = [step for step in steps.values() if step.failure == OUT_OF_MEMORY or _is_news(step, launches)]
    return make_job(
        first.job, user, start, end, nodes.union(p.nodelist for p in run.parts), launches, failures
    )


def _is_news(script: Launch, launches: list[Launch]) -> bool:
    """A script often ends with the status of its last launch."""
    return bool(script.failure) and all(launch.failure != script.failure for launch in launches)


def _launch(parts: list[Row], user: str, jobs_end: int) -> Launch:
    first = parts[0]
    is_launch = first.step.isdigit()
    line = first.submitline if is_launch else ""
    words = line.split()
    return Launch(
        min(int(part.start) for part in parts),
        max(part.ended(jobs_end) for part in parts),
        first.step,
        user,
        first.jobname if is_launch else SCRIPT,
        nodes.union(part.nodelist for part in parts),
        len(parts) > 1 or "--multi-prog" in words,
        next(filter(None, map(_failure, parts)), ""),
        line,
    )


def _failure(step: Row) -> str:
    return OUT_OF_MEMORY if step.state.startswith("OUT_OF_ME") else _CRASHES_BY_STATUS.get(step.exitcode, "")
