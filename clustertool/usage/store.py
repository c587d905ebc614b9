"""Files of records, named YYYYMMDD_KIND: a line of JSON with the format number, then two for each job."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any, Callable

from clustertool.errors import UsageError
from clustertool.usage.files import GZIP_ERRORS, open_text, private_file
from clustertool.usage.records import Job, encode

FORMAT = 1
LAUNCHES, OVERFLOW, EXPIRED, INCOMPLETE, APRUNDAT = (
    "launches",
    "overflow",
    "expired",
    "incomplete",
    "aprundat",
)
_NAME = re.compile(rf"([0-9]{{8}})_({LAUNCHES}|{OVERFLOW}|{EXPIRED}|{INCOMPLETE}|{APRUNDAT})(?:\.gz)?")


def path_of(folder: Path, day: date, kind: str) -> Path:
    return folder / f"{day:%Y%m%d}_{kind}"


def listing(folder: Path, kind: str) -> dict[date, Path]:
    """Oldest first. A plain file is newer than a gzipped one of its day."""
    found: dict[date, Path] = {}
    for path in sorted(folder.iterdir()):
        name = _NAME.fullmatch(path.name)
        if name and name[2] == kind:
            try:
                found.setdefault(datetime.strptime(name[1], "%Y%m%d").date(), path)
            except ValueError:
                raise UsageError(f"{path}: {name[1]} is no date") from None
    return found


def without_copies(paths: Iterable[Path]) -> list[Path]:
    """A day's jobs stand in two kinds of file, and either may also be gzipped. Keeps the fullest."""
    copies: dict[Path, list[Path]] = {}
    for path in paths:
        real = path.resolve()
        if name := _NAME.fullmatch(real.name):
            real = real.with_name(f"{name[1]}_{name[2].replace(APRUNDAT, LAUNCHES)}")
        copies.setdefault(real, []).append(path)
    return [min(same, key=lambda path: (APRUNDAT in path.name, path.suffix)) for same in copies.values()]


@contextmanager
def writing(path: Path, **header: Any) -> Iterator[Callable[[Job], object]]:
    with private_file(path) as file:
        file.write(encode({"format": FORMAT, **header}) + "\n")
        yield lambda job: file.write(f"{encode(job[:-1])}\n{job.packed_launches}\n")


def has_records(path: Path) -> bool:
    if path.is_fifo():  # This look would swallow its first lines.
        raise UsageError(f"{path} is a pipe", "name the file itself, which may be gzipped")
    try:
        with open_text(path) as file:
            return file.read(1) == "{"
    except GZIP_ERRORS as error:
        raise UsageError(f"{path} can't be unpacked: {error}") from None


@contextmanager
def _reading(path: Path) -> Iterator[tuple[dict[str, Any], IO[str]]]:
    try:
        with open_text(path) as file:
            header = json.loads(file.readline())
            if header["format"] != FORMAT:
                message = f"{path} has format {header['format']}, and this clustertool reads format {FORMAT}"
                raise UsageError(message, "use the version that wrote it")
            yield header, file
    except (ValueError, TypeError, KeyError, AttributeError, *GZIP_ERRORS) as error:
        raise UsageError(
            f"{path} is no whole file of launch records: {error}", "make that day again"
        ) from None


def header_of(path: Path) -> dict[str, Any]:
    with _reading(path) as (header, _):
        return header


def read(path: Path) -> tuple[dict[str, Any], list[Job]]:
    with _reading(path) as (header, file):
        *lines, rest = file.read().split("\n")
        if rest or len(lines) % 2:
            raise ValueError("it is cut short")
        rows = json.loads(f"[{','.join(lines[::2])}]")
        for row, launches in zip(rows, lines[1::2]):
            row.append(launches)
        return header, list(map(Job._make, rows))
