"""Runs commands and Python functions on many hosts, over the connections that the holder keeps."""

from __future__ import annotations

import contextlib
import glob
import os
import select
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from clustertool.errors import ClustertoolError
from clustertool.fanout import wire
from clustertool.fanout.host import Host

_HANDLERS = "clustertool.fanout.requests"


class Result(NamedTuple):
    name: str
    status: int | None
    stdout: bytes = b""
    stderr: bytes = b""
    error: str = ""  # why there is no status
    unreachable: bool = False  # nothing was started there


class Program(NamedTuple):
    modules: Mapping[str, str]  # dotted name: source
    entry: str  # "module:function"


class Held:
    """A remote command whose stdin stays open for as long as `fileno()` does, in any process."""

    def __init__(self, connection: wire.Connection, first_line: bytes) -> None:
        self._connection = connection
        self.first_line = first_line  # without its newline

    def fileno(self) -> int:
        return self._connection.socket.fileno()

    def alive(self) -> bool:
        if self.fileno() < 0 or self._connection.has_message():
            return False
        poller = select.poll()
        poller.register(self.fileno(), select.POLLIN)
        return not poller.poll(0)


class Fleet:
    """Each request has a socket of its own, so a Fleet survives forks and may be shared by threads."""

    def __init__(self, hosts: Mapping[str, Host], connect_timeout: float = 10) -> None:
        self.hosts = hosts
        self.connect_timeout = connect_timeout
        self._open: set[wire.Connection] = set()

    def __enter__(self) -> Fleet:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._open:
            self._open.pop().socket.close()

    def connect(self, names: Iterable[str]) -> None:
        """Starts connecting in the background."""
        self._close(self._request("connect", names))

    def run(
        self,
        names: Iterable[str],
        command: str,
        *,
        stdin: bytes = b"",
        timeout: float | None = None,
        sudo: bool = False,
        fresh: bool = False,
    ) -> Iterator[Result]:
        """Yields results as they come. Commands still running when the Fleet closes are ended."""
        return self._results(
            self._request("run", names, command=command, stdin=stdin, timeout=timeout, sudo=sudo, fresh=fresh)
        )

    def call(
        self,
        program: Program,
        requests: Mapping[str, bytes],
        *,
        shared: bytes = b"",
        timeout: float | None = None,
        sudo: bool = False,
    ) -> Iterator[Result]:
        """Calls `function(shared, request)` on each host. A call that has begun is never interrupted."""
        return self._results(
            self._request(
                "call",
                requests,
                modules=dict(program.modules),
                entry=program.entry,
                requests=dict(requests),
                shared=shared,
                timeout=timeout,
                sudo=sudo,
            )
        )

    @contextlib.contextmanager
    def hold(self, name: str, command: str, *, sudo: bool = False) -> Iterator[Held]:
        """Starts `command` and waits for its first line; it is an error if there is none."""
        connection = self._request("hold", [name], command=command, sudo=sudo)
        try:
            yield Held(connection, _receive(connection)[1])
        finally:
            self._open.discard(connection)
            connection.finish()

    def _request(self, handler: str, names: Iterable[str], **request: Any) -> wire.Connection:
        request["hosts"] = {name: self.hosts[name].plain() for name in names}
        request["connect_timeout"] = self.connect_timeout
        connection = wire.Connection(f"{_HANDLERS}:{handler}", request)
        self._open.add(connection)
        return connection

    def _close(self, connection: wire.Connection) -> None:
        self._open.discard(connection)
        connection.socket.close()

    def _results(self, connection: wire.Connection) -> Iterator[Result]:
        outputs: dict[tuple[str, int], list[bytes]] = {}
        try:
            while True:
                kind, *fields = _receive(connection)
                if kind == "output":
                    name, stream, data = fields
                    outputs.setdefault((name, stream), []).append(data)
                elif kind == "result":
                    name, status, error, unreachable = fields
                    stdout, stderr = (b"".join(outputs.pop((name, stream), ())) for stream in (1, 2))
                    yield Result(name, status, stdout, stderr, error, unreachable)
                else:
                    return
        finally:
            self._close(connection)


def _receive(connection: wire.Connection) -> tuple[Any, ...]:
    try:
        message = connection.receive()
    except ConnectionError:
        raise ClustertoolError(
            "the process that holds the SSH connections has ended",
            f"see {wire.runtime_directory()}/holder.log",
        ) from None
    if message[0] == "error":
        raise ClustertoolError(*message[1:])
    return message


def stop_holder(directory: str | None = None) -> None:
    """Ends this user's holders, and with them their connections."""
    for path in glob.glob(os.path.join(glob.escape(directory or wire.runtime_directory()), "*.sock")):
        with contextlib.suppress(ConnectionError, FileNotFoundError):
            connection = wire.Connection("stop", None, path)
            with contextlib.closing(connection.socket):
                connection.receive()
