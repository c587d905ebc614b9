"""What the boot node remembers: each node's orders and progress, and the strangers seen booting.

It is an SQLite file, because the daemon and the controller both write it, a row at a time.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from clustertool.node import entries
from clustertool.node.failure import Failure

PATH = "/var/lib/clustertool/boot/ledger.sqlite"
FORMAT = 1
MOST_STRANGERS = 20_000
STRANGER_SECONDS = 24 * 3600
_BUSY_SECONDS = 20
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS nodes (
    name TEXT PRIMARY KEY, stage TEXT, time REAL, detail TEXT NOT NULL DEFAULT '', running TEXT,
    assigned TEXT, armed TEXT, armed_mac TEXT, installed TEXT
);
CREATE TABLE IF NOT EXISTS strangers (
    number INTEGER PRIMARY KEY, mac TEXT UNIQUE, networks TEXT, firmware TEXT, first REAL, last REAL
);
PRAGMA user_version = {FORMAT};
"""


class Record(NamedTuple):
    stage: str | None = None
    time: float | None = None
    detail: str = ""
    running: str | None = None
    assigned: str | None = None
    armed: str | None = None
    armed_mac: str | None = None
    installed: str | None = None

    def arming_of(self, mac: str | None) -> str | None:
        """An order to install is for one machine, and not for another that later takes its name."""
        return self.armed if self.armed_mac in (None, mac) else None


_COLUMNS = ", ".join(Record._fields)


class Ledger:
    def __init__(self, path: str = PATH) -> None:
        folder = os.path.dirname(path)
        entries.make_parents(folder)
        os.makedirs(folder, 0o700, exist_ok=True)
        os.chmod(folder, 0o700)
        self._db = sqlite3.connect(path, timeout=_BUSY_SECONDS)
        (stored_format,) = self._db.execute("PRAGMA user_version").fetchone()
        if stored_format > FORMAT:
            raise Failure(f"{path} was written by a later clustertool")
        if not stored_format:
            self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def record(self, name: str) -> Record:
        row = self._db.execute(f"SELECT {_COLUMNS} FROM nodes WHERE name = ?", (name,)).fetchone()
        return Record(*row or ())

    def records(self) -> dict[str, Record]:
        return {row[0]: Record(*row[1:]) for row in self._db.execute(f"SELECT name, {_COLUMNS} FROM nodes")}

    def note(self, name: str, stage: str, detail: str, running: str | None) -> None:
        """Progress is not worth a wait for the disk."""
        with self._db:
            self._set(name, {"stage": stage, "time": time.time(), "detail": detail, "running": running})

    def order(self, changes: Mapping[str, Mapping[str, str | None]]) -> None:
        """On disk when it returns: a disarming that a power cut undid would wipe a node."""
        with self._durably():
            for name, values in changes.items():
                self._set(name, values)

    def forget(self, names: Iterable[str], strangers: Iterable[str]) -> None:
        with self._durably():
            self._db.executemany("DELETE FROM nodes WHERE name = ?", ((name,) for name in names))
            self._db.executemany("DELETE FROM strangers WHERE mac = ?", ((mac,) for mac in strangers))

    def note_stranger(self, mac: str, networks: Iterable[str], firmware: str) -> None:
        now = time.time()
        with self._db:
            self._db.execute(
                "DELETE FROM strangers WHERE mac = ? AND last < ?", (mac, now - STRANGER_SECONDS)
            )
            row = (",".join(networks), firmware, now, mac)
            update = "UPDATE strangers SET networks = ?, firmware = ?, last = ? WHERE mac = ?"
            if not self._db.execute(update, row).rowcount:
                insert = "INSERT INTO strangers (networks, firmware, last, mac, first) VALUES (?, ?, ?, ?, ?)"
                newest = self._db.execute(insert, (*row, now)).lastrowid
                self._db.execute("DELETE FROM strangers WHERE number <= ? - ?", (newest, MOST_STRANGERS))

    def strangers(self) -> list[Any]:
        """(mac, networks, firmware, first, last), in the order that they were first seen."""
        query = "SELECT mac, networks, firmware, first, last FROM strangers WHERE last >= ? ORDER BY number"
        return self._db.execute(query, (time.time() - STRANGER_SECONDS,)).fetchall()

    def forget_strangers(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM strangers")

    def _set(self, name: str, values: Mapping[str, object]) -> None:
        self._db.execute("INSERT OR IGNORE INTO nodes (name) VALUES (?)", (name,))
        columns = ", ".join(f"{column} = ?" for column in values)
        self._db.execute(f"UPDATE nodes SET {columns} WHERE name = ?", (*values.values(), name))

    @contextmanager
    def _durably(self) -> Iterator[None]:
        self._db.execute("PRAGMA synchronous = FULL")
        try:
            with self._db:
                yield
        finally:
            self._db.execute("PRAGMA synchronous = NORMAL")
