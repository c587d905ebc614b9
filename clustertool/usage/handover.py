"""Marks of what each day took over and what it left unfinished, which show days run out of order."""

from __future__ import annotations

import zlib
from collections.abc import Container
from datetime import date
from pathlib import Path
from typing import Any

from clustertool.usage import store
from clustertool.usage.clock import DAY
from clustertool.usage.records import Job, encode

NOTHING = 0


def mark(states: list[Any], unfinished: list[Job]) -> int:
    return zlib.crc32(encode([states, unfinished]).encode()) if unfinished else NOTHING


def warnings(folder: Path, just_made: Container[date] = ()) -> list[str]:
    """A missing day is named only as the next is made: its log may be gone for good."""
    days = [(day, store.header_of(path)) for day, path in store.listing(folder, store.OVERFLOW).items()]
    found = []
    for (last, earlier), (day, later) in zip(days, days[1:]):
        if "left" not in earlier or "took" not in later:
            continue
        if earlier["left"] != later["took"]:
            found.append(
                f"{folder}: {day} was made without the unfinished jobs that {last} now has,"
                f" so jobs may be missing or wrong; run aprundat again from {day} on"
            )
        elif day in just_made and day - last > DAY and earlier["left"] != NOTHING:
            found.append(
                f"{folder}: no day between {last} and {day} was converted,"
                f" so the jobs that {last} left unfinished may be missing or wrong"
            )
    return found
