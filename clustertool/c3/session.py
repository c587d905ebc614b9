"""One C3 command as the holder sees it: its arguments, and the terminal that its client lends."""

from __future__ import annotations

import asyncio
import functools
import os
from collections.abc import AsyncIterator
from typing import Any

from clustertool.c3.arguments import Arguments
from clustertool.c3.inventory import Inventory, load_inventory
from clustertool.c3.spool import Spool
from clustertool.fanout.channel import STDERR, STDOUT
from clustertool.fanout.holder import Client
from clustertool.fanout.link import in_background
from clustertool.fanout.pool import Links

_BATCH_SECONDS = 0.03  # Waking the client for every node's line would cost more than the lines do.
_BATCH_BYTES = 1 << 16


class Session:
    def __init__(self, client: Client, request: tuple[Any, ...]) -> None:
        name, words, self.directory, self.umask, self._has_input, self.on_terminal = request
        self.arguments = Arguments(name, words)
        self.environment = client.environment
        self.links = Links(client.pool, client.environment)
        self.timeout = self.arguments.number("timeout")
        self.connect_timeout = self.arguments.number("connect_timeout") or 10
        self.fanout = 1 if name == "cexecs" else int(self.arguments.number("fanout") or 0)
        self.sudo = "sudo" in self.arguments
        self.spool = Spool(self.environment.get("TMPDIR") or "/var/tmp")
        self._client = client
        self._unsent = bytearray()
        self._timer: asyncio.TimerHandle | None = None
        self._input: list[tuple[int, int]] = []  # where each piece of stdin lies in the spool
        self._input_ended = False
        self._reading: asyncio.Task[None] | None = None

    @functools.cached_property
    def inventory(self) -> Inventory:
        arguments = self.arguments
        found = load_inventory(arguments.value("file"), "lab" in arguments, self.directory, self.environment)
        for cluster in found.clusters.values():
            for warning in cluster.warnings:
                self.warn(warning)
        return found

    def path(self, given: str) -> str:
        return os.path.join(self.directory, given)

    def write(self, data: bytes) -> None:
        self._unsent += data
        if len(self._unsent) >= _BATCH_BYTES:
            self.flush()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self.flush)

    def print(self, line: str) -> None:
        self.write(os.fsencode(line + "\n"))

    def write_error(self, data: bytes) -> None:
        self.flush()
        self._client.send("write", STDERR, data)

    def warn(self, message: str) -> None:
        self.write_error(os.fsencode(f"{self.arguments.name}: {message}\n"))

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._unsent:
            self._client.send("write", STDOUT, bytes(self._unsent))
            self._unsent.clear()

    async def drain(self) -> None:
        """Waits while the user's pager or pipe is full."""
        while not self._client.writable.is_set():
            await self._client.writable.wait()

    async def confirm(self, question: str) -> bool:
        while "ask" in self.arguments:
            self.write_error(os.fsencode(f"{question} (y or n): "))
            self._client.send("ask")
            answer = (await self._client.messages.get()).lower()
            if b"n" in answer or not answer:
                return False
            if b"y" in answer:
                break
        return True

    def hand_over(self, *fields: object) -> None:
        """Has the client finish the command."""
        self.flush()
        self._client.send("yours", *fields)

    @property
    def has_input(self) -> bool:
        return self._has_input and "no_stdin" not in self.arguments

    async def input(self) -> AsyncIterator[bytes]:
        """All of stdin, for one node. It is read at the fastest node's pace, and kept for the others."""
        index = 0
        while index < len(self._input) or not self._input_ended:
            if index < len(self._input):
                yield self.spool.read(*self._input[index])
                index += 1
                continue
            if not self._reading or self._reading.done():
                self._reading = in_background(self._read_input())
            await asyncio.shield(self._reading)

    async def _read_input(self) -> None:
        self._client.send("read")
        if data := await self._client.messages.get():
            self._input.append((self.spool.append(data), len(data)))
        else:
            self._input_ended = True

    def close(self) -> None:
        self.flush()
        if self._reading:
            self._reading.cancel()
        self.spool.close()
