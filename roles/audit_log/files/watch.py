#!/usr/bin/python3 -IS
"""Usage: audit-watch SETTINGS

Follows the audit log, and notifies admins of each alert in it and of each heartbeat that stops or returns.
It reads the log's files, so a heartbeat counts only once it has come the whole way.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

LOGS = Path("/var/log/clustertool-audit")
STATE = Path("/var/lib/clustertool-audit/watch.json")
NOTIFY = "/usr/local/libexec/clustertool/notify"
EVENT = re.compile(r"\S+ (\S+) clustertool-[a-z]+: (alert|heartbeat) (.*)")
# A first deploy starts this before the nodes that it waits for.
FIRST_WAIT_SECONDS = 60


class Watch:
    def __init__(self, expected: list[str], patience: int) -> None:
        self.patience = patience
        self.deadlines = dict.fromkeys(expected, time.monotonic() + max(patience, FIRST_WAIT_SECONDS))
        self.saved = STATE.read_text() if STATE.exists() else "{}"
        state = json.loads(self.saved)
        self.file: str = state.get("file", "")
        self.offset: int = state.get("offset", 0)
        self.silent = set(state.get("silent", ())) & set(expected)

    def step(self) -> None:
        for line in self._new_lines():
            if event := EVENT.match(line):
                self._take(*event.groups())
        for source, deadline in self.deadlines.items():
            if source not in self.silent and time.monotonic() > deadline:
                notify(f"auditing has stopped: no heartbeat from {describe(source)} for {self.patience} s")
                self.silent.add(source)
        with contextlib.suppress(OSError):  # A full disk must not end the watch.
            self._save()

    def _take(self, host: str, kind: str, text: str) -> None:
        source = f"{host} {text.partition(' ')[0]}"
        if kind == "alert":
            notify(f"{host}: {text}")
        elif source in self.deadlines:
            self.deadlines[source] = time.monotonic() + self.patience
            if source in self.silent:
                notify(f"auditing works again for {describe(source)}")
                self.silent.remove(source)

    def _new_lines(self) -> Iterator[str]:
        for path in sorted(path for path in LOGS.glob("????-??-??.log") if path.name >= self.file):
            if path.name != self.file or path.stat().st_size < self.offset:
                self.file, self.offset = path.name, 0
            with open(path, "rb") as file:
                file.seek(self.offset)
                while (line := file.readline()).endswith(b"\n"):
                    yield line.decode(errors="replace")
                    self.offset += len(line)

    def _save(self) -> None:
        state = json.dumps(
            {"format": 1, "file": self.file, "offset": self.offset, "silent": sorted(self.silent)}
        )
        if state != self.saved:
            with open(f"{STATE}.new", "w", encoding="utf-8") as file:
                file.write(state)
                file.flush()
                os.fsync(file.fileno())
            os.replace(f"{STATE}.new", STATE)
            self.saved = state


def describe(source: str) -> str:
    host, subject = source.split()
    return f"{subject} on {host}"


def notify(text: str) -> None:
    subprocess.run([NOTIFY, text], check=True)


if __name__ == "__main__":
    settings = json.loads(Path(sys.argv[1]).read_bytes())
    watch = Watch(settings["expected"], settings["patience"])
    while True:
        watch.step()
        time.sleep(1)
