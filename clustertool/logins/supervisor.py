"""Process 1 of an instance: gives the broker's connections to sshd, and exits at a timeout.

It is sent along with each instance, so it imports nothing of ours and no image has to hold it.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any

FILES = os.path.dirname(os.path.abspath(__file__))
TOKEN_LENGTH = 32
WELCOME = b"+"
FIRST_LOGIN_SECONDS = 30  # A soft timeout spares a new instance until the login that asked for it arrives.
TOKEN_SECONDS = 10
MOST_STRANGERS = 256
SSHD_CONFIG = """\
HostKey /run/instance/host_key
AuthorizedKeysFile /run/instance/authorized_keys
AuthenticationMethods publickey
KexAlgorithms curve25519-sha256
PermitRootLogin no
UsePAM no
PrintMotd no
PrintLastLog no
DisableForwarding yes
ClientAliveInterval 30
AcceptEnv LANG LC_* SSH_ORIGINAL_COMMAND
Subsystem sftp internal-sftp
"""


def _write(path: str, text: str, mode: int = 0o644) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "w", encoding="utf-8") as file:
        file.write(text)


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def _put_first(path: str, entries: list[list[Any]]) -> None:
    """The first entry with an ID gives it its name."""
    names = {entry[0] for entry in entries}
    others = [line for line in _read(path).splitlines() if line.partition(":")[0] not in names]
    _write(path, "\n".join([*(":".join(map(str, entry)) for entry in entries), *others, ""]))


def prepare(instance: dict[str, Any]) -> None:
    os.umask(0o022)
    owner = instance["accounts"][0][0]
    _put_first("/etc/passwd", instance["accounts"])
    _put_first("/etc/group", [[name, "x", number, owner] for name, number in instance["groups"].items()])
    for folder in ("/run/sshd", "/run/instance"):
        os.makedirs(folder, exist_ok=True)
    _write("/run/instance/host_key", _read(f"{FILES}/host_key"), 0o600)
    _write("/run/instance/authorized_keys", instance["public_key"])
    _write("/run/instance/sshd_config", f"{SSHD_CONFIG}SetEnv UAI_NAME={instance['name']}\n")


def listen(address: str) -> socket.socket:
    if address.isdigit():
        return socket.create_server(("", int(address)), backlog=128)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen(128)
    return listener


class Supervisor:
    def __init__(self, instance: dict[str, Any], listener: socket.socket) -> None:
        self._instance = instance
        self._listener = listener
        self._started = time.monotonic()
        timeouts = instance["timeouts"]
        self._soft, self._hard = timeouts["soft"] or math.inf, timeouts["hard"] or math.inf
        self._warning = self._hard - timeouts["warning"] if timeouts["warning"] else math.inf
        self._strangers: dict[socket.socket, float] = {}  # connections yet to show the token, since when
        self._sessions: set[int] = set()
        self._was_used = False
        self._warned: set[tuple[str, int]] = set()

    @property
    def _age(self) -> float:
        return time.monotonic() - self._started

    def run(self) -> None:
        wakeups, waker = socket.socketpair()
        waker.setblocking(False)
        signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        while not self._is_over():
            if self._age >= self._warning:
                self._warn()
            for ready in select.select([self._listener, wakeups, *self._strangers], [], [], self._pause())[0]:
                with suppress(OSError):  # A caller hung up, or the user has taken every process ID.
                    if ready is wakeups:
                        wakeups.recv(4096)
                    elif ready is self._listener:
                        self._strangers[ready.accept()[0]] = self._age
                    else:
                        self._admit(ready)
            self._drop_strangers()
            self._reap()

    def _is_over(self) -> bool:
        soft = self._soft if self._was_used else max(self._soft, FIRST_LOGIN_SECONDS)
        return bool(self._age >= self._hard or (self._age >= soft and not self._sessions))

    def _pause(self) -> float:
        age = self._age
        if age >= self._warning or self._strangers:
            return float(max(0, min(1, self._hard - age)))
        moments = (self._soft, self._warning, self._hard, FIRST_LOGIN_SECONDS, age + 3600)
        return float(min(moment - age for moment in moments if moment > age)) if age < self._hard else 0

    def _admit(self, connection: socket.socket) -> None:
        """Once welcomed, a login counts as a session, so no soft timeout can come in between."""
        del self._strangers[connection]
        with connection:
            if hashlib.sha256(connection.recv(TOKEN_LENGTH)).hexdigest() != self._instance["token_digest"]:
                return
            if connection.family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(WELCOME)
            command = ["/usr/sbin/sshd", "-i", "-f", "/run/instance/sshd_config"]
            streams = [(os.POSIX_SPAWN_DUP2, connection.fileno(), number) for number in (0, 1)]
            self._sessions.add(os.posix_spawn(command[0], command, {}, file_actions=streams))
            self._was_used = True

    def _drop_strangers(self) -> None:
        for connection, since in list(self._strangers.items()):
            if self._age - since > TOKEN_SECONDS or len(self._strangers) > MOST_STRANGERS:
                del self._strangers[connection]
                connection.close()

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while ended := os.waitpid(-1, os.WNOHANG)[0]:
                self._sessions.discard(ended)

    def _warn(self) -> None:
        """Tells each terminal once, also those that are opened later."""
        left = math.ceil(self._hard - self._age)
        span = f"{round(left / 60)} minutes" if left >= 120 else f"{left} seconds"
        text = f"\r\n\a*** {self._instance['name']} will end in {span}. Save your work. ***\r\n"
        present = set()
        for name in filter(str.isdigit, os.listdir("/dev/pts")):
            with suppress(OSError):
                terminal = (name, os.stat(f"/dev/pts/{name}").st_ctime_ns)
                if terminal not in self._warned:
                    flags = os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK
                    with open(os.open(f"/dev/pts/{name}", flags), "wb", buffering=0) as file:
                        os.write(file.fileno(), text.encode())
                present.add(terminal)
        self._warned = present


def main() -> None:
    instance = json.loads(_read(f"{FILES}/instance.json"))
    prepare(instance)
    Supervisor(instance, listen(sys.argv[1])).run()


if __name__ == "__main__":
    main()
