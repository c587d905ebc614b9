"""A running remote command, over either transport."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import Callable
from typing import Any

import asyncssh

from clustertool.fanout import internals

STDOUT, STDERR = 1, 2
_PIECE = 1 << 18
Sink = Callable[[int, bytes], None]  # (stream, data)


class Failure(Exception):
    """There is no exit status from this host, and the text says why."""


class Unreachable(Failure):
    """Nothing was started on this host."""


class Channel:
    """Output goes to `sink` as it arrives; `ended` gives the exit status, or None if the connection broke."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.ended: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()
        self._writable = asyncio.Event()
        self._writable.set()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    async def send(self, data: bytes) -> None:
        """Writes in pieces, so that many channels sending the same bytes do not each hold a copy."""
        for start in range(0, len(data), _PIECE):
            await self._writable.wait()
            self.write(data[start : start + (_PIECE)])

    def _end(self, status: int | None) -> None:
        self._writable.set()
        if not self.ended.done():
            self.ended.set_result(status)

    def write(self, data: bytes) -> None:
        raise NotImplementedError

    def write_eof(self) -> None:
        raise NotImplementedError

    def set_reading(self, reading: bool) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class SshChannel(Channel, asyncssh.SSHClientSession[bytes]):
    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan
        self._connection = chan.get_extra_info("connection")

    def data_received(self, data: bytes, datatype: int | None) -> None:
        self.sink(STDERR if datatype else STDOUT, data)

    def eof_received(self) -> bool:
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        status = self._channel.get_returncode()
        self._end(None if exc else _as_shell_reports(status))

    def write(self, data: bytes) -> None:
        if not self.ended.done():
            with contextlib.suppress(OSError), internals.corked(self._connection):
                self._channel.write(data)

    def write_eof(self) -> None:
        if not self.ended.done():
            self._channel.write_eof()

    def set_reading(self, reading: bool) -> None:
        if reading:
            self._channel.resume_reading()
        else:
            self._channel.pause_reading()

    def close(self) -> None:
        self._channel.abort()
        self._end(None)


class ProcessChannel(Channel, asyncio.SubprocessProtocol):
    """A local `ssh` or `rsh` process."""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._stdin = transport.get_pipe_transport(0)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.sink(fd, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end(_as_shell_reports(self._transport.get_returncode()))
        self._transport.close()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 0:
            self.resume_writing()

    def write(self, data: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def write_eof(self) -> None:
        self._stdin.close()

    def set_reading(self, reading: bool) -> None:
        for stream in (STDOUT, STDERR):
            pipe = self._transport.get_pipe_transport(stream)
            if not pipe.is_closing():
                (pipe.resume_reading if reading else pipe.pause_reading)()

    def close(self) -> None:
        self._transport.close()
        self._end(None)


def _as_shell_reports(status: int | None) -> int | None:
    if status is None or status >= 0:
        return status
    return 128 - status if -status < signal.NSIG else 255


class Splitter:
    """Finds a marker in a stream that arrives in pieces."""

    def __init__(self, marker: bytes) -> None:
        self._marker = marker
        self.held = b""

    def feed(self, data: bytes) -> tuple[bytes, bytes | None, bytes]:
        """What precedes the marker; once its line is whole, also the rest of that line and what follows."""
        data = self.held + data
        start = data.find(self._marker)
        if start < 0:
            start = data.rfind(self._marker[:1], -len(self._marker))
            if start < 0 or not self._marker.startswith(data[start:]):
                start = len(data)
        elif (end := data.find(b"\n", start)) >= 0:
            self.held = b""
            return data[:start], data[start + len(self._marker) : end], data[end + 1 :]
        self.held = data[start:]
        return data[:start], None, b""
