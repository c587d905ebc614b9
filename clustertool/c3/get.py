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
from clustertool.c3.relay import relay
from clustertool.c3.session import Session
from clustertool.c3.targets import choose_sections, targets_of
from clustertool.c3.transfer import MODULES, Progress, rsync, rsync_command, scratch_folder
from clustertool.errors import ClustertoolError
from clustertool.fanout.channel import STDERR, STDOUT
from clustertool.fanout.helper import NoPython, helper_on
from clustertool.fanout.link import Link
from clustertool.model.ranges import fold
from clustertool.node.copying import PARTIAL
from clustertool.node.trees import Writer

if TYPE_CHECKING:
    from clustertool.node.trees import Entry

_RSYNC_OPTIONS = ["-rltp", "--safe-links", "--chmod=ug-s"]


class Download:
    """Writes what one node sends (see node.copying.send_files) as FOLDER/NAME + suffix."""

    def __init__(self, folder: str, pattern: str, suffix: str) -> None:
        self.complaints: list[bytes] = []
        self.announced = self.received = 0
        self._folder, self._pattern, self._suffix = map(os.fsencode, (folder, pattern, suffix))
        self._writer: Writer | None = None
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

    def _begin_top(self, name: bytes) -> None:
        self.close()
        if b"/" in name or not (name == self._pattern or fnmatch.fnmatchcase(name, self._pattern)):
            raise ValueError(name)
        self._writer, self._has_top = Writer(os.path.join(self._folder, name + self._suffix)), False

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
        if run.target.relays:
            async with scratch_folder(link) as folder:
                status = await relay(self._session, run, link, [self._source, folder])
                pattern = f"{self._name}_*"
                download = Download(self._folder, pattern, "")
                await self._fetch(run, link, f"{glob.escape(folder)}/{pattern}", download, sudo=False)
                return PARTIAL if download.complaints else status
        download = Download(self._folder, self._name, _suffix(run))
        try:
            found = await self._fetch(run, link, self._source, download, self._session.sudo)
        except NoPython:
            return await rsync(self._session, run, _RSYNC_OPTIONS, self.rsync_paths(run))
        if not found:
            run.receive(STDOUT, os.fsencode(f"{self._source}  does not exist on  {run.target.name}\n"))
        return 0 if found and not download.complaints else PARTIAL

    async def _fetch(self, run: Run, link: Link, source: str, download: Download, sudo: bool) -> bool:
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
        for complaint in download.complaints:
            run.receive(STDERR, complaint + b"\n")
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
    if not await session.confirm(
        f"fetch {source} from {fold(target.name for target in targets)} to {folder}"
    ):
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
            session.print(shlex.join(rsync_command(session, run, _RSYNC_OPTIONS, getter.rsync_paths(run))))
        return 0
    return any_failure(
        await perform(session, targets, drive, reports.as_json if "json" in arguments else reports.plain)
    )
