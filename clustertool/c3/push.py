"""cpush."""

from __future__ import annotations

import asyncio
import contextlib
import glob
import os
import re
import shlex
import stat
from typing import Any, NamedTuple

from clustertool.c3 import reports
from clustertool.c3.job import Run, last_failure, over_ssh, perform
from clustertool.c3.payload import Payload, copies_contents, pattern_to_regex
from clustertool.c3.relay import print_relay, relay
from clustertool.c3.session import Session
from clustertool.c3.targets import choose_sections, describe, targets_of
from clustertool.c3.transfer import MODULES, Progress, ask_shell, rsync, rsync_command, scratch_folder
from clustertool.errors import ClustertoolError
from clustertool.fanout.channel import STDERR, STDOUT, Failure
from clustertool.fanout.helper import Helper, NoPython, helper_on
from clustertool.fanout.link import Link
from clustertool.fanout.quoting import quote_pattern
from clustertool.node.copying import NOT_IN_ROOT, PARTIAL

_IN_FLIGHT_BYTES = 36 << 20  # for all nodes together
_IN_FLIGHT_BATCHES = 3  # for each node


class Copy(NamedTuple):
    sources: list[str]
    target: str


def _lines(session: Session, key: str) -> list[tuple[str, str]]:
    """(place, text) of each line of the list that this option names."""
    name = session.arguments.options[key][0]
    if not os.path.isfile(session.path(name)):
        raise ClustertoolError(f"{name}: no such file, or not a regular one")
    with open(session.path(name), encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = [(f"{name}:{number}", line.strip()) for number, line in enumerate(file, 1)]
    lines = [(place, line) for place, line in lines if line and not line.startswith("#")]
    if not lines or any("\0" in line for _, line in lines):
        raise ClustertoolError(f"{name} lists no files, or is not UTF-8 text")
    return lines


def _words(session: Session, place: str, line: str) -> list[str]:
    try:
        return [line] if os.path.lexists(session.path(line)) else shlex.split(line)
    except ValueError as error:
        raise ClustertoolError(f"{place}: {str(error).lower()}") from None


def _copies(session: Session) -> list[Copy]:
    arguments, operands = session.arguments, session.arguments.operands
    if "list" in arguments:
        if operands:
            raise ClustertoolError("with a list, sources and targets are all in the list")
        rows = [_words(session, *line) for line in _lines(session, "list")]
        return [Copy(row[:-1], row[-1]) if row[1:] else _to_same_place(session, row[0]) for row in rows]
    if "pushlist" in arguments:
        if len(operands) != 1:
            raise ClustertoolError("with a list of sources, give exactly one target")
        operands = [
            word for line in _lines(session, "pushlist") for word in _words(session, *line)
        ] + operands
    if len(operands) < 2:
        raise ClustertoolError("a source and a target are needed", "see cpush --help")
    return [Copy(operands[:-1], operands[-1])]


def _to_same_place(session: Session, source: str) -> Copy:
    path = os.path.normpath(session.path(source))
    return Copy([path], os.path.join(os.path.dirname(path), ""))


def _found(session: Session, source: str) -> list[str]:
    path = session.path(source)
    return (
        [path]
        if os.path.lexists(path)
        else sorted(glob.glob(os.path.join(glob.escape(session.directory), source)))
    )


class _Pusher:
    def __init__(self, session: Session, copies: list[Copy], nodes: int) -> None:
        arguments = session.arguments
        self._session = session
        self._copies = copies
        self._options: dict[str, Any] = {
            "blind": "blind" in arguments,
            "delete": "delete" in arguments,
            "verbose": bool(session.environment.get("C3_VERBOSE")),
            "exclude": [pattern_to_regex(pattern) for pattern in arguments.options.get("exclude", ())],
        }
        self._payloads: dict[tuple[str, ...], Payload] = {}
        share = _IN_FLIGHT_BYTES // _IN_FLIGHT_BATCHES // min(nodes, session.fanout or nodes)
        self._batch_bytes = max(1 << 14, min(1 << 18, share)) - 64  # with its framing, whole packets
        self.progress = Progress(session)

    async def list_sources(self, sources: list[str]) -> Payload:
        key = tuple(sources)
        if key not in self._payloads:
            try:
                if any(stat.S_ISDIR(os.lstat(source).st_mode) for source in sources):
                    self._payloads[key] = await asyncio.to_thread(Payload, sources, self._options)
                else:
                    self._payloads[key] = Payload(sources, self._options)
            except re.error as error:
                raise ClustertoolError(f"cannot read an exclude pattern: {error.msg}") from None
        return self._payloads[key]

    async def work(self, run: Run, link: Link) -> int:
        status = 0
        for copy in self._copies:
            if run.target.relays:
                status = await self._through_head(run, link, copy) or status
            else:
                status = await self._push(run, link, copy) or status
        return status

    async def _through_head(self, run: Run, link: Link, copy: Copy) -> int:
        if "nolocal" in self._session.arguments:
            return await relay(self._session, run, link, [*copy.sources, copy.target])
        async with scratch_folder(link) as folder:
            staged = []
            for index, source in enumerate(copy.sources):
                if not (await self.list_sources([source])).entries:  # It is excluded.
                    continue
                if status := await self._push(run, link, Copy([source], f"{folder}/{index}/"), staging=True):
                    return status
                staged.append(_staged(folder, index, source))
            target = os.path.join(copy.target, "") if copy.sources[1:] else copy.target
            return await relay(self._session, run, link, [*staged, target]) if staged else 0

    async def _by_rsync(self, run: Run, link: Link, copy: Copy, sudo: bool) -> int:
        target, deletes = copy.target, self._options["delete"] and any(map(copies_contents, copy.sources))
        if deletes or target.startswith("~"):
            quoted = quote_pattern(target, wildcards=False)
            script = f"printf '%s\\0' {quoted}; if [ {quoted} -ef / ]; then printf 'root\\0'; fi"
            target, *is_root = await ask_shell(link, script, sudo) or [target]
            if deletes and is_root:
                run.receive(STDERR, os.fsencode(f"{target}: {NOT_IN_ROOT}\n"))
                return PARTIAL
        return await rsync(self._session, run, _rsync_options(self._session), [*copy.sources, f":{target}"])

    async def _push(self, run: Run, link: Link, copy: Copy, staging: bool = False) -> int:
        sudo = self._session.sudo and not staging
        payload = await self.list_sources(copy.sources)
        try:
            async with helper_on(link, MODULES, sudo) as helper:
                await helper.converse("clustertool.node.copying:receive_push", payload.request(copy.target))
                answer = await helper.receive()
                if answer.startswith(b"?"):
                    await self._send_contents(helper, payload, answer[1:].split())
                    answer = await helper.receive()
        except NoPython:
            return await self._by_rsync(run, link, copy, sudo)
        status, *said = answer[1:].split(b"\0")
        if not status.isdigit():
            raise Failure("the node's answer makes no sense")
        for line in said:
            if not line.startswith(b"1"):
                run.receive(STDERR, line[1:] + b"\n")
            elif not staging:
                run.receive(STDOUT, os.fsencode(f"{run.target.name}: ") + line[1:] + b"\n")
        return int(status)

    async def _send_contents(self, helper: Helper, payload: Payload, wanted: list[bytes]) -> None:
        if not all(index.isdigit() and int(index) < len(payload.entries) for index in wanted):
            raise Failure("the node asked for a file that was not offered")
        needed = [int(index) for index in wanted]
        self.progress.total += payload.size_of(needed)
        unconfirmed: list[int] = []
        for batch, size in payload.batches(needed, self._batch_bytes):
            await helper.send(batch)
            unconfirmed.append(size)
            if len(unconfirmed) >= _IN_FLIGHT_BATCHES:
                await helper.receive()
                self.progress.done += unconfirmed.pop(0)
        await helper.send(b"")
        for size in unconfirmed:
            await helper.receive()
            self.progress.done += size


def _staged(folder: str, index: int, source: str) -> str:
    return f"{folder}/{index}/{'' if copies_contents(source) else os.path.basename(source)}"


def _print_copy(session: Session, run: Run, copy: Copy) -> None:
    sources, to = copy
    if not run.target.relays:
        session.print(shlex.join(rsync_command(session, run, _rsync_options(session), [*sources, f":{to}"])))
        return
    if "nolocal" not in session.arguments:
        sources = [_staged("TEMPORARY", *each) for each in enumerate(sources)]
    print_relay(session, run.target, [*sources, to])


def _rsync_options(session: Session) -> list[str]:
    arguments = session.arguments
    flags = [flag for key, flag in (("blind", "--ignore-times"), ("delete", "--delete")) if key in arguments]
    return ["-a", *flags, *(f"--exclude={pattern}" for pattern in arguments.options.get("exclude", ()))]


async def cpush(session: Session) -> int:
    arguments = session.arguments
    copies = _copies(session)
    if not all(word for copy in copies for word in (*copy.sources, copy.target)):
        raise ClustertoolError("a file's name is empty", "is a shell variable unset?")
    targets = targets_of(session, await choose_sections(session))
    if "nolocal" in arguments and any(target.relays for target in targets):
        if not all(target.relays for target in targets):
            raise ClustertoolError("--nolocal cannot mix local and remote clusters")
    else:
        if missing := [source for copy in copies for source in copy.sources if not _found(session, source)]:
            session.warn(f"{missing[0]}: no such file; nothing was copied")
            return PARTIAL
        copies = [
            Copy([path for each in sources for path in _found(session, each)], to) for sources, to in copies
        ]
    for sources, target in copies:
        if (
            "delete" in arguments
            and not os.path.normpath(target).strip("/")
            and any(map(copies_contents, sources))
        ):
            raise ClustertoolError(NOT_IN_ROOT)
    listed = ", ".join(f"{shlex.join(copy.sources)} to {copy.target}" for copy in copies)
    if not targets or not await session.confirm(f"push {listed} on {describe(targets)}"):
        return 0
    if "dryrun" in arguments:
        for run in (Run(session, target) for target in targets):
            for copy in copies:
                _print_copy(session, run, copy)
        return 0
    report = reports.as_json if "json" in arguments else reports.plain
    if "via" in arguments:
        from clustertool.c3.elsewhere import ansible_copy

        return last_failure(await perform(session, targets, ansible_copy(session, copies), report))
    pusher = _Pusher(session, copies, len(targets))

    async def drive(runs: list[Run]) -> None:
        with contextlib.closing(pusher.progress):
            if "nolocal" not in arguments:
                for copy in copies:
                    await pusher.list_sources(copy.sources)
            await over_ssh(session, pusher.work)(runs)

    return last_failure(await perform(session, targets, drive, report))
