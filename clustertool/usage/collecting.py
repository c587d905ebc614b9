"""Keeps a folder of records up to date with Slurm's accounting."""

from __future__ import annotations

import time
from datetime import date, timedelta
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.usage import sacct, store
from clustertool.usage.clock import DAY, midnight
from clustertool.usage.files import locked_folder

FIRST_REACH = 31 * DAY
# Records reach slurmdbd late after it has been down.
SECOND_LOOK = 3 * DAY


def catch_up(
    folder: Path, since: date | None = None, until: date | None = None, second_look: timedelta = SECOND_LOOK
) -> None:
    """From the last day collected to now, so that the days when the machine was off are not lost."""
    with locked_folder(folder):
        if store.listing(folder, store.APRUNDAT):
            raise UsageError(f"{folder} holds records from ALPS", "give each source a folder of its own")
        today, collected = date.today(), store.listing(folder, store.LAUNCHES)
        day = min(max(collected), today) - second_look if collected else since or today - FIRST_REACH
        day = min(day, since or day)  # A later start would leave a gap that no run comes back to.
        while day <= min(today, until or today):
            collect_day(folder, day, collected.get(day))
            day += DAY
        for day, path in store.listing(folder, store.OVERFLOW).items():
            if day != today:
                path.unlink()


def collect_day(folder: Path, day: date, earlier: Path | None = None) -> None:
    """The jobs that ended that day, added to its `earlier` file; for today, also those that still run."""
    path, now = store.path_of(folder, day, store.LAUNCHES), int(time.time())
    begins, ends = midnight(day), midnight(day + DAY)
    # Slurm may have purged a job, or only its steps, since we saw it.
    seen = store.read(earlier)[1] if earlier else []
    kept = {(job.id, job.start): job for job in seen}
    running = []
    for job, has_ended in sacct.jobs_during(day, day + DAY, now):
        if not has_ended:
            running.append(job)
        elif begins <= job.end < ends and job.launch_count >= kept.get((job.id, job.start), job).launch_count:
            kept[job.id, job.start] = job
    with store.writing(path) as write:
        for job in sorted(kept.values(), key=lambda job: (job.end, job.id)):
            write(job)
    if begins <= now < ends:
        with store.writing(store.path_of(folder, day, store.OVERFLOW)) as write:
            for job in running:
                write(job)
