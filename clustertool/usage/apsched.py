"""Reads ALPS's apschedMMDD."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.usage.clock import Clock
from clustertool.usage.files import GZIP_HINT, Damage, numbered_lines
from clustertool.usage.reservations import Reservations

_NAME = re.compile(r"apsched([0-9]{2})([0-9]{2})(?:\.gz)?", re.IGNORECASE)
_LEAP_YEARS_APART = 8
_MINUTE = re.compile(r"([01][0-9]|2[0-3]):([0-5][0-9]):").fullmatch
_SECONDS = {f"{second:02}: ": second for second in range(61)}
_EVENT_AT = len("09:15:02: ")
_WORD_END = _EVENT_AT + len("Bound")
_IDS = r" apid ([0-9]+) resId ([0-9]+) pagg "
_NIDS = r" nids: ([0-9,-]+)\s*$"
_EVENTS = {
    "confirm": ("Confirmed apid", rf"Confirmed{_IDS}(\w+){_NIDS}"),
    "bind": ("Bound Batch", r"Bound Batch System ID ([^\s;]+) pagg (\w+) to resId ([0-9]+)\s*$"),
    "place": ("Placed apid", rf"Placed{_IDS}(\w+) uid ([0-9]{{1,10}}) (MPMD )?cmd (.+){_NIDS}"),
    "release": ("Released apid", rf"Released{_IDS}\w"),
    "cancel": ("Canceled apid", rf"Canceled{_IDS}(\w+)"),
}


def day_of(path: Path, year: int | None, today: date) -> date:
    name = _NAME.fullmatch(path.name)
    if not name:
        raise UsageError(f"{path}: the name doesn't tell the day", "name it apschedMMDD or apschedMMDD.gz")
    for each in [year] if year else range(today.year, today.year - _LEAP_YEARS_APART - 1, -1):
        with suppress(ValueError):
            day = date(each, int(name[1]), int(name[2]))
            if year or day <= today:
                return day
    raise UsageError(f"{path}: {year or 'the calendar'} has no day {name[2]} in month {name[1]}")


def replay(path: Path, day: date, reservations: Reservations, damage: Damage) -> None:
    events: dict[str, tuple[str, Callable[[str, int], re.Match[str] | None], Callable[..., object]]] = {
        opening[: _WORD_END - _EVENT_AT]: (opening, re.compile(pattern).match, getattr(reservations, method))
        for method, (opening, pattern) in _EVENTS.items()
    }
    clock, minute, minute_began, damaged_before = Clock(), "no minute yet", 0, damage.count
    for number, line in numbered_lines(path, damage):
        if not line.startswith(minute):
            line = line.lstrip()
            stamp = _MINUTE(line[:6])
            if not stamp:
                if line:
                    damage.add(path, number, "no time like 09:15:02", line)
                continue
            minute, minute_began = stamp[0], clock.minute(day, int(stamp[1]), int(stamp[2]))
        second = _SECONDS.get(line[6:_EVENT_AT])
        event = events.get(line[_EVENT_AT:_WORD_END])
        if second is None:
            damage.add(path, number, "no time like 09:15:02", line)
        elif event:
            opening, match, act = event
            fields = match(line, _EVENT_AT)
            if fields:
                try:
                    act(minute_began + second, *fields.groups())
                except ValueError:
                    damage.add(path, number, "a bad list of nodes", line)
            elif line.startswith(opening, _EVENT_AT):
                damage.add(path, number, "a field is missing or wrong", line)
    if not minute_began and damage.count > damaged_before:
        raise UsageError(f"{path}: no line starts with a time like 09:15:02", GZIP_HINT)
