#!/usr/bin/python3 -IS
"""Rebuilds Lmod's spider cache if a modulefile has changed."""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import json
import os
import pwd
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SETTINGS = Path("/etc/clustertool/modules/cache.json")
SPIDER_SECONDS = 900
# A rebuild can uncover trees that were not being watched; the next round covers those.
MOST_ROUNDS = 3


class Cache:
    def __init__(self) -> None:
        settings = json.loads(SETTINGS.read_text("utf-8"))
        self.folder = Path(settings["cache"])
        self.roots: list[str] = settings["paths"]
        self.spider: str = settings["spider"]
        self.file = self.folder / "spiderT.lua"
        self.stamp = self.folder / "stamp.json"

    def is_out_of_use(self) -> bool:
        """Where there is no cache and none can be written, Lmod reads the tree itself."""
        nearest = next(folder for folder in (self.folder, *self.folder.parents) if folder.exists())
        return not self.file.exists() and not os.access(nearest, os.W_OK)

    def is_current(self) -> bool:
        return self.file.exists() and self.stamp.exists() and self.stamp.read_bytes() == self._state()

    def update(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(
            os.open(self.folder / "lock", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "w"
        ) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for _ in range(MOST_ROUNDS):
                if self.is_current():
                    os.utime(self.file, follow_symlinks=False)  # Lmod ignores one that is a day old.
                    return
                state = self._state()
                self._write(self.file, self._run_spider())
                self._write(self.stamp, state)

    def _state(self) -> bytes:
        text = self.file.read_text("utf-8", "replace") if self.file.exists() else ""
        # The cache's last table has a key for each tree that a module adds to MODULEPATH.
        opened = re.findall(r'\["(/[^"]*)"\]', text.partition("\nmpathMapT")[2])
        facts = [(tree, list(_describe(tree))) for tree in sorted({*self.roots, *opened})]
        digest = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        return json.dumps({"format": 1, "digest": digest}).encode()

    def _run_spider(self) -> bytes:
        # It runs every modulefile, and all can read what it finds.
        nobody = pwd.getpwnam("nobody")
        done = subprocess.run(
            [self.spider, "-o", "spiderT", ":".join(self.roots)],
            user=nobody.pw_uid,
            group=nobody.pw_gid,
            extra_groups=[],
            cwd="/",
            env={
                "PATH": "/usr/bin:/bin",
                "HOME": "/nonexistent",
                "USER": "nobody",
                "LMOD_IGNORE_CACHE": "yes",
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
            timeout=SPIDER_SECONDS,
            check=True,
        )
        return done.stdout

    def _write(self, path: Path, content: bytes) -> None:
        handle, name = tempfile.mkstemp(dir=self.folder, prefix=".new-")
        try:
            with open(handle, "wb") as file:
                os.fchmod(handle, 0o644)
                file.write(content)
            os.replace(name, path)
        finally:
            Path(name).unlink(missing_ok=True)


def _describe(tree: str) -> Iterator[tuple[object, ...]]:
    """Each node has a copy of our own modulefiles, which agree in content alone."""
    is_ours = Path(tree).is_relative_to(SETTINGS.parent)
    seen = set()
    for folder, subfolders, names in os.walk(tree, followlinks=True):
        subfolders.sort()
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
        seen.add(real)
        for path in (Path(folder, name) for name in sorted([*subfolders, *names])):
            if path.is_file() and is_ours:
                yield str(path), path.read_text("utf-8", "replace")
            elif path.exists() and not is_ours:
                status = path.stat()
                yield str(path), status.st_ino, status.st_size, status.st_ctime_ns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if it is out of date")
    only_check = parser.parse_args().check
    os.umask(0o022)
    try:
        cache = Cache()
        if cache.is_out_of_use():
            return
        if not only_check:
            cache.update()
        elif not cache.is_current():
            sys.exit(f"{cache.file} is missing, or older than a modulefile")
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(f"update-module-cache: {error}")


if __name__ == "__main__":
    main()
