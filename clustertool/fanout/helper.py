"""The holder's end of the Python helper that stays on a node (node/helper.py)."""

from __future__ import annotations

import asyncio
import collections
import contextlib
import functools
import importlib.util
import marshal
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path

from clustertool.fanout import resident_shell
from clustertool.fanout.channel import STDERR, Channel, Failure, Splitter, Unreachable
from clustertool.fanout.command import as_root
from clustertool.fanout.link import Link, ProgramLink
from clustertool.node import helper as remote

MAX_FRAME = 1 << 30
_MARK = "clustertool-helper"
_SOURCE = Path(remote.__file__).read_bytes()
_START = (
    f"""python3 -I -S -c 'import sys;print("{_MARK}",flush=1);exec(sys.stdin.buffer.read({len(_SOURCE)}))'"""
)


class NoPython(Failure):
    pass


class Modules:
    """A program's modules, packed once for all hosts."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = dict(sources)
        self.key = hash(tuple(sorted(sources.items())))

    @functools.cached_property
    def as_source(self) -> bytes:
        return marshal.dumps(self._sources, 4)

    @functools.cached_property
    def as_code(self) -> bytes:
        """Compiling costs a node more than most calls do."""
        try:
            codes = {
                name: compile(text, name, "exec", dont_inherit=True) for name, text in self._sources.items()
            }
        except SyntaxError:
            return self.as_source
        return marshal.dumps({name: marshal.dumps(code) for name, code in codes.items()})


def frame(kind: bytes, body: bytes) -> bytes:
    return kind + len(body).to_bytes(4, "big") + body


class Helper:
    channel: Channel

    def __init__(self, link: Link) -> None:
        self.stderr = b""
        self.on_data: Callable[[bytes], None] | None = None  # takes DATA frames as they come, unqueued
        self._link = link
        self._greeting: Splitter | None = Splitter(_MARK.encode())
        self._buffer = bytearray()
        self._frames: collections.deque[tuple[bytes, bytes]] = collections.deque()
        self._changed = asyncio.Event()

    async def start(self, modules: Modules, sudo: bool) -> None:
        self.channel = await self._link.open(as_root(self._link, _START, sudo), self._receive, 1 << 20)
        self.channel.ended.add_done_callback(lambda _: self._changed.set())
        self.channel.write(_SOURCE)
        same_python = await self.receive() == importlib.util.MAGIC_NUMBER
        await self.send(modules.as_code if same_python else modules.as_source)

    def _receive(self, stream: int, data: bytes) -> None:
        if stream == STDERR:
            self.stderr = (self.stderr + data)[-(1 << 14) :]
            return
        if self._greeting:  # Start-up files may print first.
            _, found, data = self._greeting.feed(data)
            if found is not None:
                self._greeting = None
        buffer = self._buffer
        buffer += data
        while len(buffer) >= 5:
            end = 5 + int.from_bytes(buffer[1:5], "big")
            if end > MAX_FRAME:
                self.channel.close()
            if len(buffer) < end:
                break
            with memoryview(buffer) as view:
                kind, body = bytes(view[:1]), bytes(view[5:end])
            del buffer[:end]
            if self.on_data and kind == remote.DATA:
                self.on_data(body)
            else:
                self._frames.append((kind, body))
                self._changed.set()

    async def send(self, body: bytes) -> None:
        if len(body) < 1 << 18:
            await self.channel.send(frame(remote.DATA, body))
        else:
            await self.channel.send(remote.DATA + len(body).to_bytes(4, "big"))
            await self.channel.send(body)

    async def receive(self) -> bytes:
        """The next thing that the function sends, or at last what it returns."""
        while not self._frames:
            if self.channel.ended.done():
                raise self._why_ended(self.channel.ended.result())
            self._changed.clear()
            await self._changed.wait()
        kind, body = self._frames.popleft()
        if kind == remote.ERROR:
            raise Failure(body.decode(errors="replace"))
        return body

    def _why_ended(self, status: int | None) -> Failure:
        said = self.stderr.decode(errors="replace").strip()
        if status is None:
            return Failure(self._link.loss)
        if self._greeting and status == 255 and isinstance(self._link, ProgramLink):
            return Unreachable(said)
        if self._greeting and (status == 127 or "python3: command not found" in said.lower()):
            return NoPython("python3 is not installed")
        return Failure(said.splitlines()[-1] if said else f"python3 ended with status {status}")

    async def call(self, entry: str, shared: bytes, request: bytes) -> bytes:
        await self._begin(frame(remote.CALL, entry.encode()), shared, request)
        return await self.receive()

    async def converse(self, entry: str, opening: bytes) -> None:
        """Calls `function(peer)`, which can receive `opening` and whatever is sent after it."""
        await self._begin(frame(remote.CONVERSE, entry.encode()), opening)

    async def _begin(self, start: bytes, *bodies: bytes) -> None:
        if sum(map(len, bodies)) < 1 << 16:
            self.channel.write(start + b"".join(frame(remote.DATA, body) for body in bodies))
            return
        self.channel.write(start)
        for body in bodies:
            await self.send(body)


@contextlib.asynccontextmanager
async def helper_on(link: Link, modules: Modules, sudo: bool) -> AsyncIterator[Helper]:
    """An idle helper, or a new one. After any failure it is let go: it ends when its work does."""
    key = (modules.key, sudo and link.route.user != "root")
    helper: Helper | None = link.take(key)
    try:
        if not helper:
            helper = Helper(link)
            await helper.start(modules, sudo)
        helper.stderr = b""
        yield helper
    except BaseException:
        if helper and hasattr(helper, "channel"):
            helper.channel.close()
        raise
    else:
        link.keep(key, helper)
    finally:
        if helper:
            helper.on_data = None
        link.dismiss(resident_shell.KEY)  # Files that it read at its start may have been replaced.
