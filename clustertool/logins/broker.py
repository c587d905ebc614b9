"""A broker, or one replica of it: an sshd, a process for each login, and a sweep of ended instances.

Logins outlive it, and it keeps nothing that the next one needs.
"""

from __future__ import annotations

import importlib
import os
import select
import shutil
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins import lobby, session, sshd, switchboard
from clustertool.logins.backend import open_backend
from clustertool.logins.settings import RUNTIME, read_settings

SWEEP_SECONDS = 2
# Not in /run, where programs often may not be run.
LOBBIES = Path("/var/lib/clustertool-logins")


class Broker:
    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        settings = read_settings(settings_file)
        importlib.import_module(f"clustertool.logins.{settings.backend}")  # Once, and not at each login.
        self._lobby = LOBBIES / settings.broker / "lobby"
        self._runtime = RUNTIME / settings.broker
        self._sshd_config = self._runtime / "sshd_config"
        self._listener = socket.socket(socket.AF_UNIX)
        self._children: set[int] = set()

    def run(self) -> None:
        os.umask(0o022)
        # The host's other users get no further than these.
        for folder in (LOBBIES, RUNTIME):
            folder.mkdir(mode=0o700, exist_ok=True)
        for folder in (self._lobby, self._runtime / "logins"):
            folder.mkdir(parents=True, exist_ok=True)
        self._configure()
        self._listen()
        daemon = sshd.start(self._sshd_config)
        reloads: list[int] = []
        signal.signal(signal.SIGHUP, lambda number, _: reloads.append(number))
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        _tell_systemd()
        sweeper, swept = 0, 0.0
        while daemon.poll() is None:
            if select.select([self._listener], [], [], 0.5)[0]:
                with self._listener.accept()[0] as caller:
                    self._fork(partial(self._serve, caller))
            self._children = {pid for pid in self._children if not os.waitpid(pid, os.WNOHANG)[0]}
            if sweeper not in self._children and time.monotonic() - swept > SWEEP_SECONDS:
                sweeper, swept = self._fork(self._sweep), time.monotonic()
            if reloads:
                reloads.clear()
                self._configure()
                daemon.send_signal(signal.SIGHUP)
        raise ClustertoolError(f"the broker's sshd ended with status {daemon.returncode}")

    def _configure(self) -> None:
        settings = read_settings(self._settings_file)
        lobby.furnish(self._lobby, settings.shells)
        sshd.configure(settings, self._lobby, self._sshd_config)

    def _listen(self) -> None:
        path = self._lobby / switchboard.SOCKET.lstrip("/")
        path.unlink(missing_ok=True)
        self._listener.bind(str(path))
        path.chmod(0o666)
        self._listener.listen(512)

    def _fork(self, work: Callable[[], None]) -> int:
        try:
            pid = os.fork()
        except OSError as error:
            print(f"cannot start a process: {error.strerror}", file=sys.stderr)
            return 0
        if pid:
            self._children.add(pid)
            return pid
        try:
            self._listener.close()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            work()
        except ClustertoolError as error:
            print(error, file=sys.stderr)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)

    def _serve(self, caller: socket.socket) -> None:
        scratch = self._runtime / "logins" / str(os.getpid())
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            session.serve(caller, self._settings_file, scratch)
        finally:
            shutil.rmtree(scratch)

    def _sweep(self) -> None:
        for scratch in (self._runtime / "logins").iterdir():
            if not Path("/proc", scratch.name).exists():
                shutil.rmtree(scratch, ignore_errors=True)
        open_backend(read_settings(self._settings_file)).sweep()


def _tell_systemd() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, suppress(OSError):
            systemd.sendto(b"READY=1", address)
