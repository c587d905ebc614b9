"""Turns days of ALPS logs into each day's files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.usage import aprundat_lines, apsched, handover, store
from clustertool.usage.clock import DAY, midnight
from clustertool.usage.files import Damage, locked_folder
from clustertool.usage.records import Job, Launch
from clustertool.usage.reservations import Reservations
from clustertool.usage.side_logs import SideLogs

EXPIRY = 2 * DAY


def convert(
    logs: Sequence[Path],
    year: int | None,
    folder: Path,
    damage: Damage,
    syslogs: Sequence[Path] = (),
    consoles: Sequence[Path] = (),
    hosts: Path | None = None,
) -> Iterator[tuple[date, Counter[str]]]:
    """Yields each day once it is written, with the number of jobs in each kind of file."""
    by_day: dict[date, Path] = {}
    for path in logs:
        other = by_day.setdefault(apsched.day_of(path, year, date.today()), path)
        if not other.samefile(path):
            raise UsageError(f"{other} and {path} are logs of the same day", "give one of them")
    days = sorted(by_day)
    with closing(SideLogs(days, damage)) as side_logs:
        side_logs.load(syslogs, consoles, hosts)
        with locked_folder(folder):
            for day in days:
                yield day, _convert_day(by_day[day], day, folder, Reservations(side_logs), damage)


def _convert_day(
    log: Path, day: date, folder: Path, reservations: Reservations, damage: Damage
) -> Counter[str]:
    counts: Counter[str] = Counter()
    took, expired = _carry_over(folder, day, reservations)
    with ExitStack() as stack:
        write = {
            kind: stack.enter_context(store.writing(store.path_of(folder, day, kind)))
            for kind in (store.LAUNCHES, store.INCOMPLETE, store.EXPIRED)
        }
        lines = stack.enter_context(aprundat_lines.writing(store.path_of(folder, day, store.APRUNDAT)))

        def ended(job: Job, launches: list[Launch], is_whole: bool) -> None:
            kind = store.LAUNCHES if is_whole else store.INCOMPLETE
            counts[kind] += 1
            write[kind](job)
            if is_whole:
                lines.write(aprundat_lines.lines_of(job, launches))

        reservations.ended = ended
        apsched.replay(log, day, reservations, damage)
        days_end = midnight(day + DAY)
        expired += reservations.expire(midnight(day + DAY - EXPIRY), days_end)
        states, unfinished = reservations.save(days_end)
        header = {"reservations": states, "took": took, "left": handover.mark(states, unfinished)}
        overflow = store.writing(store.path_of(folder, day, store.OVERFLOW), **header)
        write[store.OVERFLOW] = stack.enter_context(overflow)
        for kind, jobs in ((store.EXPIRED, expired), (store.OVERFLOW, unfinished)):
            counts[kind] = len(jobs)
            for job in jobs:
                write[kind](job)
    return counts


def _carry_over(folder: Path, day: date, reservations: Reservations) -> tuple[int, list[Job]]:
    """Only an earlier day's jobs, so a day can be run again. Returns their mark, and those too old now."""
    earlier = [each for each in store.listing(folder, store.OVERFLOW).items() if each[0] < day]
    if not earlier:
        return handover.NOTHING, []
    last, path = earlier[-1]
    header, jobs = store.read(path)
    if "reservations" not in header:
        raise UsageError(f"{path} was not made from ALPS logs", "give each source a folder of its own")
    reservations.restore(header["reservations"], jobs)
    too_old = reservations.expire(midnight(day - EXPIRY), midnight(last + DAY))
    return header.get("left", handover.NOTHING), too_old
