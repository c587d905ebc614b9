#!/usr/bin/python3 -IS
"""Usage: watch-files FOLDER...   Prints a line for each change below the folders, from inotify."""

from __future__ import annotations

import ctypes
import errno
import json
import os
import struct
import sys
import time
from collections.abc import Iterator

# From <sys/inotify.h>.
MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
OVERFLOW, IGNORED, ONLY_DIR, DONT_FOLLOW, IS_DIR = 0x4000, 0x8000, 1 << 24, 1 << 25, 1 << 30
HEADER = struct.Struct("iIII")
VERBS = {
    CREATE: "create",
    MODIFY: "write",
    CLOSE_WRITE: "write",
    ATTRIB: "attributes",
    MOVED_FROM: "move-from",
    MOVED_TO: "move-to",
    DELETE: "delete",
}
# A file that is being written gets a line this often, not one for each block.
WRITE_SECONDS = 10
ALERT_SECONDS = 600
LIBC = ctypes.CDLL(None, use_errno=True)


class Watcher:
    def __init__(self, roots: list[str]) -> None:
        self.roots = roots
        self.descriptor = LIBC.inotify_init1(os.O_CLOEXEC)
        if self.descriptor < 0:
            sys.exit(f"inotify: {os.strerror(ctypes.get_errno())}")
        self.folders: dict[int, str] = {}
        self.written: set[str] = set()
        self.written_since = 0.0
        self.alerted: dict[str, float] = {}

    def run(self) -> None:
        for root in self.roots:
            self._watch(root, is_start=True)
            print(f"start {json.dumps(root)}")
        while True:
            sys.stdout.flush()
            for watch, mask, name in self._read():
                self._take(watch, mask, name)

    def _read(self) -> Iterator[tuple[int, int, str]]:
        data, offset = os.read(self.descriptor, 1 << 20), 0
        if time.monotonic() > self.written_since + WRITE_SECONDS:
            self.written, self.written_since = set(), time.monotonic()
        while offset < len(data):
            watch, mask, _, size = HEADER.unpack_from(data, offset)
            offset += HEADER.size + size
            yield watch, mask, os.fsdecode(data[offset - size : offset].rstrip(b"\0"))

    def _take(self, watch: int, mask: int, name: str) -> None:
        folder = self.folders.get(watch)
        if mask & OVERFLOW:
            self._alert("changes came too fast, and some were not logged")
            for root in self.roots:
                self._watch(root)
        elif mask & IGNORED:
            if self.folders.pop(watch, None) in self.roots:
                sys.exit(f"{folder} has gone")
        elif folder and name:
            self._change(os.path.join(folder, name), mask)
        elif folder in self.roots and mask & ATTRIB:
            print(f"heartbeat {folder}{details(folder or '')}")

    def _change(self, path: str, mask: int) -> None:
        for verb in (verb for bit, verb in VERBS.items() if mask & bit):
            if verb != "write":
                self.written.discard(path)
            elif path in self.written:
                continue
            else:
                self.written.add(path)
            log(verb, path)
        if mask & IS_DIR and mask & (CREATE | MOVED_TO):
            self._watch(path)

    def _watch(self, top: str, is_start: bool = False) -> None:
        """A folder that has moved keeps its watch, which thus gets the new name."""
        pending = [top]
        while pending:
            folder = pending.pop()
            # The site may have made a root a link; a user's link must lead nowhere.
            mask = sum(VERBS) | ONLY_DIR | (0 if folder in self.roots else DONT_FOLLOW)
            try:
                watch = LIBC.inotify_add_watch(self.descriptor, os.fsencode(folder), mask)
                if watch < 0:
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
                is_new = not is_start and watch not in self.folders
                self.folders[watch] = folder
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if is_new:  # It was made before its folder had a watch.
                            log("create", entry.path)
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)
            except OSError as error:
                if folder in self.roots:
                    raise
                if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                    log("unwatched", folder)
                    is_full = error.errno == errno.ENOSPC
                    cause = "fs.inotify.max_user_watches is too low" if is_full else error.strerror
                    self._alert(f"a protected folder is not being audited: {cause}")

    def _alert(self, text: str) -> None:
        """Names no file, since a notice leaves the cluster."""
        if time.monotonic() >= self.alerted.get(text, 0):
            self.alerted[text] = time.monotonic() + ALERT_SECONDS
            print(f"alert {text}")


def details(path: str) -> str:
    try:
        found = os.lstat(path)
    except OSError:
        return ""
    return f" uid={found.st_uid} gid={found.st_gid} mode={found.st_mode & 0o7777:o}"


def log(verb: str, path: str) -> None:
    # As JSON, a name can't end the line or start another.
    print(f"{verb} {json.dumps(path)}{details(path)}")


if __name__ == "__main__":
    Watcher(sys.argv[1:]).run()
