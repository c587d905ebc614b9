"""What cpush and cget share: the node's program, the progress bar, and rsync for a node without Python."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shlex
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from clustertool.c3.job import Run
from clustertool.c3.session import Session
from clustertool.fanout.channel import STDERR, STDOUT, Failure, ProcessChannel
from clustertool.fanout.command import Command
from clustertool.fanout.helper import Modules
from clustertool.fanout.link import Link
from clustertool.fanout.quoting import in_sh
from clustertool.node import copying, trees

MODULES = Modules({module.__name__: Path(str(module.__file__)).read_text() for module in (copying, trees)})
_QUIET_SECONDS = 1
_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 30
_LONGEST_ANSWER = 1 << 20


class Progress:
    """A bar on stderr, once a copy has gone on for a while."""

    def __init__(self, session: Session) -> None:
        self.done = 0
        self.total = 0
        self._session = session
        self._began = time.monotonic()
        self._drawn = False
        self._timer: asyncio.TimerHandle | None = None
        self._forced = "progress" in session.arguments
        if self._forced or session.on_terminal:
            self._timer = asyncio.get_running_loop().call_later(
                0 if self._forced else _QUIET_SECONDS, self._tick
            )

    def _tick(self) -> None:
        self._draw()
        self._timer = asyncio.get_running_loop().call_later(_REDRAW_SECONDS, self._tick)

    def _draw(self) -> None:
        share = min(1, self.done / self.total) if self.total else 0
        rate = self.done / 1e6 / max(time.monotonic() - self._began, 0.001)
        bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH)
        self._session.write_error(
            f"\r[{bar}] {share:4.0%} {self.done / 1e6:9.1f} MB {rate:7.1f} MB/s".encode()
        )
        self._drawn = True

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._drawn or self._forced:
            self._draw()
            self._session.write_error(b"\n")


@contextlib.asynccontextmanager
async def scratch_folder(link: Link) -> AsyncIterator[str]:
    """A private folder on a remote cluster's head."""
    said = bytearray()
    if await Command(link, "mktemp -d", lambda stream, data: said.extend(data), merge=True).run():
        raise Failure(said.decode(errors="replace").strip())
    folder = os.fsdecode(bytes(said)).splitlines()[-1]
    try:
        yield folder
    finally:
        quoted = shlex.quote(folder)
        await Command(link, f"chmod -R u+rwX {quoted}; rm -rf {quoted}", lambda stream, data: None).run()


async def ask_shell(link: Link, script: str, sudo: bool) -> list[str]:
    """The words that an sh script prints, each ended by a NUL."""
    said = {STDOUT: bytearray(), STDERR: bytearray()}

    def keep(stream: int, data: bytes) -> None:
        if len(said[stream]) <= _LONGEST_ANSWER:
            said[stream] += data

    if await Command(link, in_sh(script), keep, sudo=sudo).run():
        raise Failure(said[STDERR].decode(errors="replace").strip() or "sh failed")
    if len(said[STDOUT]) > _LONGEST_ANSWER:
        raise Failure("too many files match")
    return os.fsdecode(bytes(said[STDOUT])).split("\0")[:-1]


def rsync_command(session: Session, run: Run, options: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Paths that begin with a colon are on the node."""
    route = session.links.route(run.target.host)
    program = session.environment.get("C3_RSH") or session.environment.get("CLUSTERTOOL_SSH") or "ssh"
    shell = shlex.split(program)
    if os.path.basename(shell[0]) == "ssh":
        shell += ["-oBatchMode=yes", *route.ssh_options()]
    # rsync splits this itself, and knows quotes but no backslashes.
    rsh = " ".join(
        "'" + word.replace("'", "''") + "'" if " " in word or "'" in word else word for word in shell
    )
    sudo = ["--rsync-path=sudo -n rsync"] if session.sudo and route.user != "root" else []
    remote = f"{route.user}@{run.target.name}"
    paths = [remote + path if path[0] == ":" else path for path in paths]
    return ["rsync", "--protect-args", f"--rsh={rsh}", *sudo, *options, "--", *paths]


async def rsync(session: Session, run: Run, options: Sequence[str], paths: Sequence[str]) -> int:
    try:
        _, channel = await asyncio.get_running_loop().subprocess_exec(
            lambda: ProcessChannel(lambda stream, data: run.receive(STDERR, data)),
            *rsync_command(session, run, options, paths),
            env=session.environment,
        )
    except FileNotFoundError:
        raise Failure("copying needs python3 on the node, or else rsync on both sides") from None
    try:
        status = await asyncio.shield(channel.ended)
        return 1 if status is None else status
    finally:
        channel.close()
