"""cget. Nothing that a node sends can make it write outside the name made for that node."""

from __future__ import annotations

import contextlib
import fnmatch
import glob
import os
import posixpath
import shlex
import stat
from typing import TYPE_CHECKING

from clustertool.c3 import reports
from clustertool.c3.job import Run, any_failure, over_ssh, perform
from clustertool.c3.lanes import Lane
from clustertool.c3.relay import print_relay, relay
from clustertool.c3.session import Session
from clustertool.c3.targets import choose_sections, describe, targets_of
from clustertool.c3.transfer import MODULES, Progress, ask_shell, rsync, rsync_command, scratch_folder
from clustertool.errors import ClustertoolError
from clustertool.fanout.channel import STDERR, STDOUT
from clustertool.fanout.helper import NoPython, helper_on
from clustertool.fanout.link import Link
from clustertool.fanout.quoting import quote_pattern
from clustertool.node.copying import PARTIAL
from clustertool.node.trees import Writer

if TYPE_CHECKING:
    from clustertool.node.trees import Entry

_RSYNC_FOLDER = ["-rltp", "--safe-links", "--chmod=ug-s"]
_RSYNC_FILE = ["-Ltp", "--chmod=ug-s"]
# Prints each match after a letter: d for a folder, f for a file, x for anything else.
_LIST_MATCHES = """
set -- {literal}; [ -e "$1" ] || set -- {pattern}
for path; do
  if [ -d "$path" ]; then kind=d; elif [ -f "$path" ]; then kind=f; elif [ -e "$path" ]; then kind=x
  else LC_ALL=C ls -d -- "$path" 2>&1 | grep 'Permission denied' >&2 && exit 1; continue; fi
  printf '%s%s\\0' "$kind" "$path"
done
"""


class Download:
    """Writes what one node sends (see node.copying.send_files) as FOLDER/NAME + suffix.

    With no suffix the node is a head, whose names have theirs already.
    """

    def __init__(self, folder: str, pattern: str, suffix: str) -> None:
        self.complaints: list[bytes] = []
        self.announced = self.received = 0
        self._folder, self._pattern, self._suffix = map(os.fsencode, (folder, pattern, suffix))
        self._writer: Writer | None = None
        self._names: set[bytes] = set()
        self._has_top = False
        self._file: Entry | None = None

    def take(self, message: bytes) -> None:
        kind, body = message[:1], message[1:]
        try:
            if kind in b"DZ" and self._writer and self._file:
                self._writer.write(self._file, body, last=kind == b"Z")
                self.received += len(body)
                self._file = None if kind == b"Z" else self._file
            elif kind == b"E" and self._writer:
                self._begin_entry(self._writer, body)
            elif kind == b"T":
                self._begin_top(body)
            elif kind == b"X":
                self._give_up_file(body)
        except OSError as error:
            self._give_up_file(
                os.fsencode(f"cannot write {os.fsdecode(error.filename or body[:80])!r}: {error.strerror}")
            )
        except (ValueError, OverflowError):
            self._give_up_file(b"the node sent something unexpected")

    def claim(self, name: bytes) -> bytes | None:
        """Where a match of this name is saved; None, with a complaint, if it may not be."""
        tail = b"" if self._suffix else b"_*"
        patterns = (glob.escape(self._pattern) + tail, self._pattern + tail)
        if b"/" in name or not any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
            self._give_up_file(b"the node sent something unexpected")
        elif name in self._names:
            self._give_up_file(b"another match is also named %s; only the first was saved" % name)
        else:
            self._names.add(name)
            return os.path.join(self._folder, name + self._suffix)
        return None

    def _begin_top(self, name: bytes) -> None:
        self.close()
        if path := self.claim(name):
            self._writer, self._has_top = Writer(path), False

    def _begin_entry(self, writer: Writer, body: bytes) -> None:
        self._give_up_file(b"")
        name, *numbers, link = body.split(b"\0")
        mode, size, mtime = map(int, numbers)
        kinds = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK) if name else (stat.S_IFREG, stat.S_IFDIR)
        if stat.S_IFMT(mode) not in kinds or bool(name) != self._has_top:
            raise ValueError(name)
        entry = (name, mode & ~(stat.S_ISUID | stat.S_ISGID), size, mtime, link, 0, 0)
        if writer.prepare(entry, force=True):
            self._file = entry
            self.announced += size
        self._has_top = self._has_top or stat.S_ISDIR(mode)

    def _give_up_file(self, complaint: bytes) -> None:
        unfinished, self._file = self._file, None
        if unfinished and self._writer:
            with contextlib.suppress(OSError):
                self._writer.abandon()
        if complaint and len(self.complaints) < 100:
            self.complaints.append(complaint[:1000])

    def close(self) -> None:
        self._give_up_file(b"")
        writer, self._writer = self._writer, None
        for entry in reversed(writer.folders() if writer else []):
            with contextlib.suppress(OSError, OverflowError):
                writer.finish_folder(entry)  # type: ignore[union-attr]


class _Getter:
    def __init__(self, session: Session, source: str, folder: str) -> None:
        self._session = session
        self._source = source
        self._name = posixpath.basename(source)
        self._folder = folder
        self.progress = Progress(session)

    def rsync_paths(self, run: Run) -> list[str]:
        return [f":{self._source}", os.path.join(self._folder, self._name + _suffix(run))]

    async def work(self, run: Run, link: Link) -> int:
        download = Download(self._folder, self._name, "" if run.target.relays else _suffix(run))
        status = 0
        if run.target.relays:
            async with scratch_folder(link) as folder:
                status = await relay(self._session, run, link, [self._source, folder])
                found = await self._fetch(link, f"{folder}/", download, sudo=False)
            if not found and not status:
                download.complaints.append(b"the head fetched nothing")
        else:
            try:
                found = await self._fetch(link, self._source, download, self._session.sudo)
            except NoPython:
                found, status = await self._by_rsync(run, link, download)
            if not found and not download.complaints:
                run.receive(STDOUT, os.fsencode(f"{self._source}  does not exist on  {run.target.name}\n"))
        for complaint in download.complaints:
            run.receive(STDERR, complaint + b"\n")
        return status or (0 if found and not download.complaints else PARTIAL)

    async def _by_rsync(self, run: Run, link: Link, download: Download) -> tuple[bool, int]:
        script = _LIST_MATCHES.format(
            literal=quote_pattern(self._source, wildcards=False), pattern=quote_pattern(self._source)
        )
        matches, status = await ask_shell(link, script, self._session.sudo), 0
        for kind, path in ((match[:1], match[1:]) for match in matches):
            if kind not in ("d", "f"):
                download.complaints.append(os.fsencode(f"{path}: not a file or a folder"))
            elif saved := download.claim(os.fsencode(posixpath.basename(path))):
                options, slash = (_RSYNC_FOLDER, "/") if kind == "d" else (_RSYNC_FILE, "")
                paths = [f":{glob.escape(path)}{slash}", os.fsdecode(saved)]
                status = await rsync(self._session, run, options, paths) or status
        return bool(matches), status

    async def _fetch(self, link: Link, source: str, download: Download, sudo: bool) -> bool:
        def take(message: bytes) -> None:
            announced, received = download.announced, download.received
            download.take(message)
            self.progress.total += download.announced - announced
            self.progress.done += download.received - received

        lane = Lane(take)
        try:
            async with helper_on(link, MODULES, sudo) as helper:
                helper.on_data = lane.add
                await helper.converse("clustertool.node.copying:send_files", os.fsencode(source))
                found = await helper.receive()
        finally:
            await lane.finish(download.close)
        return bool(found)


def _suffix(run: Run) -> str:
    return f"_{run.target.cluster}_{run.target.name}"


async def cget(session: Session) -> int:
    arguments, operands = session.arguments, session.arguments.operands
    if not 1 <= len(operands) <= 2 or not all(operands):
        raise ClustertoolError("give one source, and at most a folder to put it in", "see cget --help")
    source, folder = operands[0].rstrip("/"), session.path(operands[1] if operands[1:] else "")
    if posixpath.basename(source) in ("", ".", "..") or posixpath.basename(source) == source[:1] == "~":
        raise ClustertoolError(f"{operands[0]} has no name of its own to be saved under")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise ClustertoolError(f"{operands[1]} is not a folder")
    targets = targets_of(session, await choose_sections(session))
    if not await session.confirm(f"fetch {source} from {describe(targets)} to {folder}"):
        return 0
    getter = _Getter(session, source, folder)

    async def drive(runs: list[Run]) -> None:
        with contextlib.closing(getter.progress):
            if not os.path.isdir(folder):
                os.mkdir(folder, 0o700)
                os.chmod(folder, 0o777 & ~session.umask)
            await over_ssh(session, getter.work)(runs)

    if "dryrun" in arguments:
        getter.progress.close()
        for run in (Run(session, target) for target in targets):
            if run.target.relays:
                print_relay(session, run.target, [source, "TEMPORARY"])
            else:
                session.print(shlex.join(rsync_command(session, run, _RSYNC_FOLDER, getter.rsync_paths(run))))
        return 0
    return any_failure(
        await perform(session, targets, drive, reports.as_json if "json" in arguments else reports.plain)
    )
