"""Runs one command on one host, and ends it there if it is cancelled."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator

from clustertool.fanout import resident_shell
from clustertool.fanout.channel import STDERR, STDOUT, Channel, Failure, Sink, Splitter, Unreachable
from clustertool.fanout.link import Link, ProgramLink, in_background
from clustertool.fanout.quoting import in_sh
from clustertool.fanout.resident_shell import ResidentShell

GRACE = 2  # seconds from TERM to KILL
_EARLY_OUTPUT = 1 << 16
# Signals each process group of the session: `timeout` and job control make groups of their own.
# It must be the shell's own kill: procps's /bin/kill can read -1234 as -1, which is every process.
_END_SESSION = r"""
send() {
  found=1
  for group in $( (echo LEADER; cat /proc/[0-9]*/stat 2>/dev/null |
      sed -n 's/.*) [^Z] [0-9]* \([1-9][0-9]*\) LEADER [^)]*$/\1/p') | sort -nu); do
    kill -s "$1" -- "-$group" && found=0
  done
  return $found
}
send TERM
for pause in PAUSES; do sleep "$pause"; send 0 || exit 0; done
send KILL
""".replace("PAUSES", " ".join(f"{GRACE * share:g}" for share in (0.01, 0.04, 0.1, 0.15, 0.3, 0.4)))
_IS_BOURNE = "case $SHELL in */sh|*/bash|*/dash|*/ksh|*/zsh) ;; *) exit 1;; esac"


def as_root(link: Link, command: str, sudo: bool) -> str:
    return f"sudo -n {command}" if sudo and link.route.user != "root" else command


class Command:
    """`sink` gets the output. With `merge`, stderr joins stdout, on the host if its shell can do that."""

    def __init__(
        self,
        link: Link,
        text: str,
        sink: Sink,
        *,
        sudo: bool = False,
        merge: bool = False,
        room: asyncio.Event | None = None,
    ) -> None:
        self._link = link
        self._sudo = sudo and link.route.user != "root"
        self._text = text
        self._sink = sink
        self._merge = merge
        self._room = room  # While this is clear, the host is made to wait.
        self._paused = False
        self._opening: asyncio.Task[Channel] | None = None  # a session of its own
        self._channel: Channel | None = None
        self._leader = 0  # of its session on the host: sshd makes the login shell one
        self._started = asyncio.Event()

    async def run(self, stdin: AsyncIterator[bytes] | None = None) -> int:
        try:
            if stdin is None and not self._sudo and (status := await self._in_resident()) is not None:
                return status
            return await self._in_own_session(stdin)
        except asyncio.CancelledError:
            self._sink = lambda stream, data: None
            self._room = None
            await asyncio.wait([in_background(self._interrupt())], timeout=GRACE + 1)  # It may be hung.
            raise

    def _deliver(self, stream: int, data: bytes) -> None:
        self._sink(stream, data)
        if self._room and not self._room.is_set() and not self._paused and self._channel:
            self._paused = True
            self._channel.set_reading(False)
            in_background(self._resume(self._room, self._channel))

    async def _resume(self, room: asyncio.Event, channel: Channel) -> None:
        while not room.is_set():
            await room.wait()
        self._paused = False
        channel.set_reading(True)

    async def _in_resident(self) -> int | None:
        link = self._link
        if not link.holds_residents or not resident_shell.suits(self._text):
            return None
        while link.has_bash:
            shell: ResidentShell | None = link.take(resident_shell.KEY)
            if shell and time.monotonic() - shell.born > resident_shell.MAX_AGE:
                shell.channel.close()
                continue
            shell = shell or await ResidentShell.start(link)
            if not shell:
                link.has_bash = False
                break
            self._channel = shell.channel
            self._leader = shell.pid
            self._started.set()
            status = await shell.run(link, self._text, self._deliver, self._merge)
            self._channel, self._leader = None, 0
            self._started.clear()
            if status is not None:
                link.keep(resident_shell.KEY, shell)
                return status
        return None

    async def _in_own_session(self, stdin: AsyncIterator[bytes] | None) -> int:
        mark = f"_{os.urandom(8).hex()}:"
        splitter = Splitter(mark.encode())
        early = bytearray()  # What start-up files, or the transport, say before the command begins.

        def receive(stream: int, data: bytes) -> None:
            if not self._started.is_set():
                if stream == STDERR and not isinstance(self._link, ProgramLink):
                    return self._deliver(STDOUT if self._merge else stream, data)
                before, pid, data = splitter.feed(data) if stream == STDOUT else (data, None, b"")
                if stream == STDERR or not isinstance(self._link, ProgramLink):
                    early.extend(before[: _EARLY_OUTPUT - len(early)])
                if pid is None:
                    return None
                self._leader = int(pid) if pid.isdigit() else 0
                self._started.set()
                if early and isinstance(self._link, ProgramLink):
                    self._deliver(STDOUT if self._merge else STDERR, bytes(early))
            return self._deliver(STDOUT if self._merge else stream, data) if data else None

        text = self._text
        if self._sudo:
            text = "sudo -n " + in_sh(f"exec 2>&1; {text}" if self._merge else text)
        # Every login shell reads this the same way, tcsh and fish included.
        start = f"/bin/sh -c 'echo {mark}$PPID'"
        if self._merge:
            start = f"/bin/sh -c 'echo {mark}$PPID; {_IS_BOURNE}' && eval 'exec 2>&1'"
        self._opening = in_background(self._link.open(f"{start}; {text}", receive))
        self._channel = channel = await asyncio.shield(self._opening)
        feeding = in_background(_feed(channel, stdin))
        try:
            status = await asyncio.shield(channel.ended)
        finally:
            feeding.cancel()
        if not self._started.is_set():
            if isinstance(self._link, ProgramLink) and status == 255:
                raise Unreachable(" ".join(early.decode(errors="replace").replace("@", "").split()))
            self._deliver(STDOUT if self._merge else STDERR, bytes(early + splitter.held))
        if status is None:
            raise Failure(self._link.loss)
        return status

    async def _interrupt(self) -> None:
        with self._link, contextlib.suppress(Failure, asyncio.TimeoutError):
            if channel := await self._opening if self._opening else self._channel:
                with contextlib.closing(channel):
                    channel.set_reading(True)
                    await asyncio.wait_for(self._signal(channel), 2 * GRACE + self._link.timeout)

    async def _signal(self, channel: Channel) -> None:
        if not self._opening:
            channel.write_eof()  # The resident shell leaves once its command has ended.
        channel.ended.add_done_callback(lambda _: self._started.set())
        await self._started.wait()
        if self._leader > 1 and not channel.ended.done():
            script = in_sh(_END_SESSION.replace("LEADER", str(self._leader)))
            killer = await self._link.open(as_root(self._link, script, self._sudo), lambda stream, data: None)
            killer.write_eof()
            await asyncio.shield(killer.ended)


async def _feed(channel: Channel, stdin: AsyncIterator[bytes] | None) -> None:
    if stdin:
        async for data in stdin:
            await channel.send(data)
    channel.write_eof()
