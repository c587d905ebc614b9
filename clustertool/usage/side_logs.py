"""What a Cray's syslog and console log add to the ALPS log. Kept on disk, since they may be of any length."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clustertool.errors import UsageError
from clustertool.usage import nodes
from clustertool.usage.clock import Clock
from clustertool.usage.files import GZIP_HINT, Damage, numbered_lines
from clustertool.usage.records import OUT_OF_MEMORY, SEGFAULT

NAME_LENGTH = 15  # of a process, in the kernel
_FARTHEST = 86_400  # Further off, the same numbers are another job's.
_CONSOLE_LAG = 60
_MARGIN = timedelta(days=4)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = r"([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])"
_SYSLOG = re.compile(rf"\s*({'|'.join(_MONTHS)}) +([0-9]{{1,2}}) {_TIME} ").match
# Anchored at the program's tag, so that the text of a user's command line is never taken for one.
_TAG = re.compile(
    r"\s*(?:\S+\s+){0,4}"
    r"(?:(pbs_mom)(?:\[[0-9]+\])?: .*?set_job, .* --?confirm\b|aprun\[[0-9]+\]: apid=\S* Start)"
).match
_FLAGS = re.compile(r" -([pja]) +(\S+)").findall
_STARTING = re.compile(r'apid=([0-9]+), Starting, .*?cmd_line="(.*)", num_nodes=').search
_CONSOLE = re.compile(rf"\s*\[([0-9]{{4}}-[0-9-]{{5}}) {_TIME}\]\[([^\]]+)\] *(.*)").match
_KILLED = re.compile(r"Killed process [0-9]+ \((.*)\)(?:.*apid: *([0-9]+))?").search
_SEGFAULT = re.compile(r"(?:\[[ 0-9.]+\] *)?(.+?)\[[0-9]+\]:? segfault at ").match
_SCHEMA = """
create table jobs (reservation, pagg, time, id);
create table command_lines (apid, time, text);
create table faults (time, apid, name, nid, kind, owner);
"""
_INDEXES = """
create index by_pair on jobs (reservation, pagg, time);
create index by_apid on command_lines (apid, time);
create index by_victim on faults (apid, name, time);
"""
DOUBTED = "?"


class Fault(NamedTuple):
    number: int
    time: int
    nid: int | None
    kind: str
    owner: str  # the apid that it was put down to, DOUBTED, or nothing yet


def _console_time(clock: Clock, stamp: re.Match[str]) -> int:
    return clock.minute(date.fromisoformat(stamp[1]), int(stamp[2]), int(stamp[3])) + int(stamp[4])


class SideLogs:
    def __init__(self, days: Sequence[date], damage: Damage) -> None:
        self._first, self._last = days[0] - _MARGIN, days[-1] + _MARGIN
        self._damage = damage
        self._db = sqlite3.connect("")  # a private temporary file
        self._db.executescript(_SCHEMA)
        self._dates = lru_cache(None)(self._dates_of)
        self._nids: dict[str, int] = {}
        self.has_command_lines = self.has_faults = False

    def load(self, syslogs: Iterable[Path], consoles: Iterable[Path], hosts: Path | None) -> None:
        for _, line in numbered_lines(hosts, self._damage) if hosts else ():
            names = line.partition("#")[0].split()
            for nid in map(nodes.nid, names):
                if nid is not None:
                    self._nids.update(dict.fromkeys(names, nid))
        for path in syslogs:
            self._load_syslog(path)
        for path in consoles:
            self._db.executemany("insert into faults values (?, ?, ?, ?, ?, '')", self._faults(path))
        self._db.executescript(_INDEXES)

    def close(self) -> None:
        self._db.close()

    def job_id(self, reservation: str, pagg: str, time: int) -> str:
        return self._nearest("id from jobs where reservation = ? and pagg = ?", time, reservation, pagg)

    def command_line(self, apid: str, time: int) -> str:
        return self._nearest("text from command_lines where apid = ?", time, apid)

    def named_fault(self, apid: str, start: int, end: int) -> str:
        query = "select kind from faults where apid = ? and name = '' and time between ? and ?"
        found = self._db.execute(query, (apid, start - _CONSOLE_LAG, end + _CONSOLE_LAG)).fetchone()
        return found[0] if found else ""

    def unnamed_faults(self, name: str, start: int, end: int) -> list[Fault]:
        columns = "rowid, time, nid, kind, owner"
        query = f"select {columns} from faults where apid = '' and name = ? and time between ? and ?"
        return list(map(Fault._make, self._db.execute(query, (name, start, end))))

    def assign(self, fault: Fault, owner: str) -> None:
        self._db.execute("update faults set owner = ? where rowid = ?", (owner, fault.number))

    def _nearest(self, what: str, time: int, *keys: str) -> str:
        query = f"select {what} and time between ? and ? order by abs(time - ?) limit 1"
        found = self._db.execute(query, (*keys, time - _FARTHEST, time + _FARTHEST, time)).fetchone()
        return found[0] if found else ""

    def _lines(self, path: Path, stamp: Callable[[str], object], example: str) -> Iterator[tuple[int, str]]:
        """Most lines are of no interest, so the wrong file would otherwise pass for a quiet day."""
        lines, is_empty = numbered_lines(path, self._damage), True
        for number, line in lines:
            yield number, line
            if stamp(line):
                yield from lines
                return
            is_empty = is_empty and line.isspace()
        if not is_empty:
            raise UsageError(f"{path}: no line starts like {example}", GZIP_HINT)

    def _dates_of(self, month: str, day: str) -> list[date]:
        """The syslog has no year, so it takes those of the ALPS logs."""
        dates = []
        for year in range(self._first.year, self._last.year + 1):
            with suppress(ValueError):
                dates.append(date(year, _MONTHS.index(month) + 1, int(day)))
        return [each for each in dates if self._first <= each <= self._last]

    def _load_syslog(self, path: Path) -> None:
        minute_of, minute = lru_cache(1)(Clock().minute), "no minute yet"
        for number, line in self._lines(path, _SYSLOG, "Mar  3 09:15:02"):
            # Any line may be the one that shows the clocks going back.
            if not line.startswith(minute) and (stamp := _SYSLOG(line)):
                minute = line[: stamp.end(4)]
                for day in self._dates(stamp[1], stamp[2]):
                    minute_of(day, int(stamp[3]), int(stamp[4]))
            tag = _TAG(line)
            if not tag:
                continue
            stamp = _SYSLOG(line)
            flags = dict(_FLAGS(line, tag.end())) if tag[1] else {}
            starting = None if tag[1] else _STARTING(line)
            if not stamp or not (starting or len(flags) == len("pja")):
                self._damage.add(
                    path, number, "a field is missing" if stamp else "no time like Mar  3 09:15:02", line
                )
                continue
            for day in self._dates(stamp[1], stamp[2]):
                time = minute_of(day, int(stamp[3]), int(stamp[4])) + int(stamp[5])
                if starting:
                    self.has_command_lines = True
                    self._db.execute(
                        "insert into command_lines values (?, ?, ?)", (starting[1], time, starting[2])
                    )
                else:
                    self._db.execute(
                        "insert into jobs values (?, ?, ?, ?)", (flags["p"], flags["a"], time, flags["j"])
                    )

    def _faults(self, path: Path) -> Iterator[tuple[int, str, str, int | None, str]]:
        clock, minute = Clock(), "no minute yet"
        for number, line in self._lines(path, _CONSOLE, "[2011-03-03 09:39:00][c0-0c0s4n0]"):
            if not line.startswith(minute) and (stamp := _CONSOLE(line)):
                minute = line[: stamp.end(3)]
                with suppress(ValueError):
                    _console_time(clock, stamp)
            if "segfault at" not in line and "Killed process" not in line:
                continue
            try:
                stamp = _CONSOLE(line)
                if not stamp:
                    raise ValueError("no [time][node] like [2011-03-03 09:39:00][c0-0c0s4n0]")
                time = _console_time(clock, stamp)
                if found := _SEGFAULT(stamp[6]):
                    kind, apid = SEGFAULT, ""
                elif found := _KILLED(stamp[6]):
                    kind, apid = OUT_OF_MEMORY, found[2] or ""
                else:
                    raise ValueError("no process is named")
            except ValueError as error:
                self._damage.add(path, number, str(error), line)
                continue
            self.has_faults = True
            yield (
                time,
                apid,
                "" if apid else found[1][:NAME_LENGTH],
                self._nids.get(stamp[5], nodes.nid(stamp[5])),
                kind,
            )
