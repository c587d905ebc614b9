"""Logs that may be gzipped or damaged, and files that only their owner can read."""

from __future__ import annotations

import fcntl
import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

MOST_NAMED = 20
GZIP_HINT = "a gzipped log's name must end in .gz"
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)


class Damage:
    """Counts the lines that could not be read, and names the first ones."""

    def __init__(self) -> None:
        self.count = 0
        self._named: list[str] = []

    def add(self, path: Path, number: int, cause: str, line: str = "") -> None:
        self.count += 1
        if self.count <= MOST_NAMED:
            self._named.append(f"{path}:{number}: {cause}" + (f": {line.strip()[:100]!r}" if line else ""))

    def report(self) -> list[str]:
        if not self.count:
            return []
        total = f"{self.count} damaged line{'s' * (self.count > 1)} skipped"
        return [*self._named, total + f"; the first {MOST_NAMED} are named" * (self.count > MOST_NAMED)]


def open_text(path: Path) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


def numbered_lines(path: Path, damage: Damage) -> Iterator[tuple[int, str]]:
    number = 0
    with open_text(path) as file:
        try:
            for number, line in enumerate(file, 1):
                yield number, line
        except GZIP_ERRORS as error:
            damage.add(path, number + 1, f"the rest can't be unpacked ({error})")


@contextmanager
def private_file(path: Path) -> Iterator[IO[str]]:
    """Takes the place of `path` only once it is whole."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(handle)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
