"""Keeps output that cannot be printed yet: a little in memory, the rest in a nameless file."""

from __future__ import annotations

import asyncio
import collections
import os
import tempfile
from collections.abc import Iterator
from typing import IO

from clustertool.errors import ClustertoolError

MEMORY_BYTES = 8 << 20
_OVERHEAD = 64  # of a piece in memory


class Spool:
    def __init__(self, directory: str) -> None:
        self.in_memory = 0
        self._directory = directory
        self._file: IO[bytes] | None = None
        self._size = 0

    def append(self, data: bytes) -> int:
        offset = self._size
        try:
            self._file = self._file or tempfile.TemporaryFile(dir=self._directory, buffering=0)  # noqa: SIM115
            while data:
                written = os.pwrite(self._file.fileno(), data, self._size)
                self._size += written
                data = data[written:]
        except OSError as error:
            raise ClustertoolError(
                f"cannot keep data in {self._directory}: {error.strerror}", "set TMPDIR, or use --stream"
            ) from None
        return offset

    def read(self, offset: int, length: int) -> bytes:
        assert self._file
        return os.pread(self._file.fileno(), length, offset)

    def close(self) -> None:
        if self._file:
            self._file.close()


class Output:
    """One stream of one node. Once it is being printed, the node is held to the printer's pace."""

    def __init__(self, spool: Spool) -> None:
        self.room = asyncio.Event()
        self.room.set()
        self.size = 0
        self.ended = False
        self.lost = ""  # why some of it could not be kept
        self._spool = spool
        self._pieces: collections.deque[bytes | tuple[int, int]] = collections.deque()
        self._followed = False
        self._waiter: asyncio.Future[None] | None = None

    def add(self, data: bytes) -> None:
        if self.lost:
            return
        self.size += len(data)
        if self._spool.in_memory < MEMORY_BYTES or (self._followed and not self._pieces):
            self._spool.in_memory += len(data) + _OVERHEAD
            self._pieces.append(data)
        else:
            try:
                self._pieces.append((self._spool.append(data), len(data)))
            except ClustertoolError as error:
                self.lost = f"{error.message}; {error.hint}"
        if self._followed:
            if len(self._pieces) > 2:
                self.room.clear()
            self._wake()

    def end(self) -> None:
        self.ended = True
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def next(self) -> bytes:
        """Takes the next piece, waiting for it if need be. Empty at the end."""
        self._followed = True
        while not self._pieces:
            self.room.set()
            if self.ended:
                return b""
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
        piece = self._pieces.popleft()
        if isinstance(piece, tuple):
            await asyncio.sleep(0)  # A long backlog must not starve the connections.
            return self._spool.read(*piece)
        self._spool.in_memory -= len(piece) + _OVERHEAD
        return piece

    def peek(self) -> Iterator[bytes]:
        """What has come so far, which stays to be taken."""
        return (self._spool.read(*piece) if isinstance(piece, tuple) else piece for piece in self._pieces)

    async def until_ended(self) -> None:
        while not self.ended:
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
