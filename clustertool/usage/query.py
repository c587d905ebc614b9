"""What is asked of the records, and the jobs that it is about."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from clustertool.errors import UsageError
from clustertool.usage import aprundat_lines, handover, store
from clustertool.usage.files import Damage
from clustertool.usage.records import Job

_UNCOUNTED = (store.INCOMPLETE, store.EXPIRED)


class Query(NamedTuple):
    """Plain values only: it may be sent to the node that has the records."""

    questions: Sequence[str]
    since: int | None = None
    until: int | None = None
    user: str | None = None
    job: str | None = None
    kind: str | None = None
    threshold: int | None = None
    node: str | None = None
    at: int | None = None
    rate: int = 60
    launches: int = 1000
    limit: int | None = None
    timelines: bool = False


def read_file(path: Path, damage: Damage) -> list[Job]:
    return store.read(path)[1] if store.has_records(path) else aprundat_lines.read(path, damage)


def selected_jobs(paths: Sequence[Path], query: Query, damage: Damage) -> list[Job]:
    files = (file for path in paths for file in (_files(path, query) if path.is_dir() else [path]))
    return [job for file in store.without_copies(files) for job in _select(read_file(file, damage), query)]


def omissions(folder: Path, query: Query) -> list[str]:
    """What a question about this folder doesn't count."""
    found = handover.warnings(folder)
    for kind in _UNCOUNTED if query.at is None else ():
        files = _in_reach(store.listing(folder, kind).items(), query)
        if count := sum(len(_select(store.read(file)[1], query)) for file in files):
            found.append(f"{count:,} {kind} job{'s' * (count > 1)} not counted: see {folder}/*_{kind}")
    return found


def _files(folder: Path, query: Query) -> Iterator[Path]:
    ended = store.listing(folder, store.APRUNDAT) | store.listing(folder, store.LAUNCHES)
    if not ended:
        hint = "a folder of records has files named YYYYMMDD_launches or YYYYMMDD_aprundat"
        raise UsageError(f"{folder} has no launch records", hint)
    files = list(ended.items())
    if query.at is not None:
        # These would distort the totals, but they were on the node.
        files += [each for kind in _UNCOUNTED for each in store.listing(folder, kind).items()]
        files += list(store.listing(folder, store.OVERFLOW).items())[-1:]
    return _in_reach(files, query)


def _in_reach(files: Iterable[tuple[date, Path]], query: Query) -> Iterator[Path]:
    earliest = query.since if query.at is None else query.at
    for day, path in sorted(files):
        # A day's margin, as the records may be of another time zone.
        too_early = earliest is not None and (date.fromtimestamp(earliest) - day).days > 1
        too_late = query.until is not None and (day - date.fromtimestamp(query.until)).days > 1
        if not (too_early or too_late):
            yield path


def _select(jobs: list[Job], query: Query) -> list[Job]:
    if query.since is not None:
        jobs = [job for job in jobs if job.end >= query.since]
    if query.until is not None:
        jobs = [job for job in jobs if job.end < query.until]
    if query.at is not None:
        jobs = [job for job in jobs if job.start <= query.at <= job.end]
    if query.user:
        jobs = [job for job in jobs if job.user == query.user]
    if query.job:
        wanted = query.job.partition(".")[0]  # PBS adds its server.
        jobs = [job for job in jobs if wanted in (job.id, job.id.partition("_")[0])]
    if query.kind:
        jobs = [job for job in jobs if job.kind == query.kind]
    return jobs
