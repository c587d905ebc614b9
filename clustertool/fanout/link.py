"""The way to one host: a held SSH connection, or a program such as `ssh` that is run for each channel."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shlex
import time
from collections.abc import Coroutine, Iterator, Mapping
from typing import Any, Protocol

import asyncssh

from clustertool.fanout import internals
from clustertool.fanout.channel import Channel, Failure, ProcessChannel, Sink, SshChannel, Unreachable
from clustertool.fanout.credentials import Credentials
from clustertool.fanout.route import Route

TRUSTED_SILENCE = 5  # No machine reboots faster; after this, a connection is tested before it is used.
PATIENCE = 6  # A host that has begun its work may be silent for this many connect timeouts.
KEEPALIVE = 120  # Keeps firewalls from forgetting an idle connection.
WINDOW = 3 << 15  # What a host may send ahead; times the hosts, this bounds memory.

_background: set[asyncio.Task[Any]] = set()


def in_background(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Runs work that nobody need wait for, and whose failure is then of no interest."""

    def forget(task: asyncio.Task[Any]) -> None:
        _background.discard(task)
        if not task.cancelled():
            task.exception()

    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(forget)
    return task


def _idle_clock() -> float:
    """Stands still while the holder computes, so that many handshakes at once do not time each other out."""
    return time.monotonic() - time.thread_time()


class Resident(Protocol):
    channel: Channel


class Link:
    """Use it in a `with` block, which keeps it open and has it watched for silence."""

    holds_residents = False

    def __init__(self, route: Route) -> None:
        self.route = route
        self.users = 0
        self.used = time.monotonic()
        self.retired = False
        self.timeout = 10.0
        self.loss = "connection lost"
        self.has_bash = True  # until shown otherwise
        self.idle: dict[object, Any] = {}  # the resident shell and helpers that await work

    def __enter__(self) -> Link:
        self.users += 1
        self.used = time.monotonic()
        return self

    def __exit__(self, *exception: object) -> None:
        self.users -= 1
        self.used = time.monotonic()
        if self.retired and not self.users:
            self.close()

    def retire(self) -> None:
        with self:
            self.retired = True

    def take(self, key: object) -> Any:
        resident = self.idle.pop(key, None)
        return resident if resident and not resident.channel.ended.done() else None

    def keep(self, key: object, resident: Resident) -> None:
        self.dismiss(key)
        self.idle[key] = resident
        if len(self.idle) > 4:  # sshd allows ten sessions on a connection.
            self.dismiss(next(iter(self.idle)))
        if not self.holds_residents:
            self.dismiss(key)

    def dismiss(self, key: object) -> None:
        if resident := self.idle.pop(key, None):
            resident.channel.close()

    async def ready(self, timeout: float) -> None:
        self.timeout = timeout

    async def open(self, command: str, sink: Sink, window: int = WINDOW) -> Channel:
        raise NotImplementedError

    def tend(self) -> None:
        """Called every second."""

    def close(self) -> None:
        pass


class ProgramLink(Link):
    def __init__(self, route: Route, program: str, environment: Mapping[str, str]) -> None:
        super().__init__(route)
        self._program = shlex.split(program)
        self._environment = environment

    async def open(self, command: str, sink: Sink, window: int = WINDOW) -> Channel:
        host = self.route.host
        arguments = [*self._program]
        if os.path.basename(arguments[0]) == "ssh":
            seconds = max(1, round(self.timeout))
            settings = ["BatchMode=yes", f"ConnectTimeout={seconds}", f"ServerAliveInterval={2 * seconds}"]
            arguments += ["-T", *self.route.ssh_options(), *(f"-o{setting}" for setting in settings)]
        arguments += [f"{host.user}@{host.name}" if host.user else host.name, command]
        try:
            _, channel = await asyncio.get_running_loop().subprocess_exec(
                lambda: ProcessChannel(sink),
                *arguments,
                cwd=self._environment["PWD"],
                env=self._environment,
                start_new_session=True,
            )
        except OSError as error:
            raise Unreachable(f"cannot run {arguments[0]}: {error.strerror}") from None
        return channel


class SshLink(Link):
    holds_residents = True

    def __init__(self, route: Route, credentials: Credentials, jump: SshLink | None) -> None:
        super().__init__(route)
        self._credentials = credentials
        self._jump = jump
        self.riders = 0  # those of the users that are connections passing through
        self._connection: asyncssh.SSHClientConnection | None = None
        self._attempt: asyncio.Task[None] | None = None
        self._ping: asyncio.Task[Any] | None = None
        self._heard = 0.0
        self._asked = 0.0  # when work was last begun

    async def ready(self, timeout: float) -> None:
        """Makes sure of a live connection. Only here is one ever made, so no command is sent twice."""
        self.timeout = timeout
        now = time.monotonic()
        if self._heard >= self._asked or self.users == 1:
            self._asked = now
        if self._connection and now - self._heard < TRUSTED_SILENCE:
            return
        if not self._attempt or self._attempt.done():
            self._attempt = in_background(self._establish(timeout))
        await asyncio.shield(self._attempt)

    async def _establish(self, timeout: float) -> None:
        deadline = _idle_clock() + timeout
        with self:
            # Giving up early on a connection is cheap, unless other work is running over it.
            if await self._answers(min(2, timeout / 2) if self.users <= 2 else timeout):
                return
            self.close()
            connecting = in_background(self._connect(timeout))
            latest = time.monotonic() + PATIENCE * timeout
            while not connecting.done():
                remaining = min(deadline - _idle_clock(), latest - time.monotonic())
                if remaining <= 0:
                    connecting.cancel()
                    raise Unreachable(f"no answer in {timeout:g} s")
                await asyncio.wait([connecting], timeout=remaining)
            connecting.result()

    async def _answers(self, timeout: float) -> bool:
        if self._connection:
            await asyncio.wait([self._send_ping(self._connection)], timeout=timeout)
        return bool(self._connection) and time.monotonic() - self._heard < TRUSTED_SILENCE

    def _send_ping(self, connection: asyncssh.SSHClientConnection) -> asyncio.Task[Any]:
        if not self._ping or self._ping.done():
            self._ping = in_background(internals.ping(connection))
        return self._ping

    async def _connect(self, timeout: float) -> None:
        with contextlib.ExitStack() as stack:
            tunnel = None
            if jump := self._jump:
                stack.enter_context(jump._ridden())
                try:
                    await jump.ready(timeout)
                except Unreachable as error:
                    raise Unreachable(f"jump host {jump.route.host.name}: {error}") from None
                tunnel = jump._connection
                if not tunnel:
                    raise Unreachable(f"jump host {jump.route.host.name}: {jump.loss}")
            connection = await self.route.connect(self._credentials, tunnel)
            in_background(self._outlive(connection, stack.pop_all()))
        internals.on_any_data(connection, self._hear)
        internals.drop_padding_packets(connection)
        self._connection, self._heard, self._ping = connection, time.monotonic(), None
        self.loss, self.has_bash = "connection lost", True

    def _hear(self) -> None:
        self._heard = time.monotonic()

    @contextlib.contextmanager
    def _ridden(self) -> Iterator[None]:
        with self:
            self.riders += 1
            try:
                yield
            finally:
                self.riders -= 1

    async def _outlive(self, connection: asyncssh.SSHClientConnection, jump: contextlib.ExitStack) -> None:
        with jump:
            await connection.wait_closed()
        if self._connection is connection:
            self.close()

    async def open(self, command: str, sink: Sink, window: int = WINDOW) -> Channel:
        deadline = time.monotonic() + PATIENCE * self.timeout
        while self._connection:
            channel = SshChannel(sink)
            try:
                await self._connection.create_session(
                    lambda: channel,  # noqa: B023
                    os.fsencode(command),  # type: ignore[arg-type]
                    encoding=None,
                    window=window,
                    max_pktsize=min(window // 3, 1 << 17),  # Each packet costs the holder the same work.
                )
            except asyncssh.ChannelOpenError as error:
                if error.code in (asyncssh.OPEN_REQUEST_SESSION_FAILED, asyncssh.OPEN_REQUEST_PTY_FAILED):
                    raise Failure(self.loss if channel.ended.done() else error.reason) from None
                # Past MaxSessions. Nothing has been sent, so it is safe to make room and try again.
                if time.monotonic() > deadline:
                    raise Unreachable(f"the server refuses another session: {error.reason}") from None
                for key in list(self.idle):
                    self.dismiss(key)
                await asyncio.sleep(0.05)
            except (asyncssh.Error, OSError):
                raise Failure(self.loss) from None
            else:
                return channel
        raise Unreachable(self.loss)

    def tend(self) -> None:
        if not self._connection or (self._attempt and not self._attempt.done()):
            return
        if not self.users:
            if time.monotonic() - self._heard > KEEPALIVE:
                self._send_ping(self._connection)
            return
        limit = self.timeout if self._heard < self._asked else PATIENCE * self.timeout
        silence = time.monotonic() - max(self._heard, self._asked)
        if silence > limit and self._ping and not self._ping.done():
            self.loss = f"no answer in {limit:g} s"
            self.close()
        elif silence > limit / 4:
            self._send_ping(self._connection)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        self.idle.clear()
        if connection:
            connection.abort()
