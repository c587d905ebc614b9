#!/usr/bin/python3 -IS
"""Usage: submit-facts CONFIG SLURM_USER

Finds out for the submit filter what slurmctld has no right to see, or must not wait for. Whatever could
hang, on a file system or a directory server, runs in a child that nobody waits for.
"""

from __future__ import annotations

import grp
import json
import os
import pwd
import shlex
import shutil
import signal
import socket
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

SOCKET = "/run/submit-facts/socket"
PROBE_EVERY, PROBE_PATIENCE = 2, 5  # seconds
CHILD_SECONDS = 30
MOST_CHILDREN = 64
FINE, BROKEN, NOT_MOUNTED, FULL, HUNG = 0, 1, 2, 3, -signal.SIGALRM
FAULTS = {BROKEN: "gives errors", NOT_MOUNTED: "is not mounted", FULL: "is full", HUNG: "is not responding"}


def fork(work: Callable[[], int]) -> int:
    if pid := os.fork():
        return pid
    status = BROKEN
    try:
        signal.alarm(CHILD_SECONDS)
        status = work()
    except (OSError, KeyError) as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(status)


def probe(path: str, must_be_mount: bool) -> int:
    """A client always asks its server for the free space, whatever it has cached."""
    space = os.statvfs(path)
    if must_be_mount and not os.path.ismount(path):
        return NOT_MOUNTED
    return FULL if space.f_blocks and not space.f_bavail and not space.f_flag & os.ST_RDONLY else FINE


class FileSystems:
    def __init__(self, config: Path) -> None:
        self._config = config
        self._watched: dict[str, bool] = {}
        self._verdicts: dict[str, int] = {}
        self._probes: dict[str, tuple[int, float]] = {}
        self._next_round = 0.0

    def watch(self) -> None:
        """Each has one probe at a time, so a hung one gathers no crowd."""
        now = time.monotonic()
        for path, (pid, started) in list(self._probes.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                self._verdicts[path] = os.waitstatus_to_exitcode(status)
                del self._probes[path]
            elif now - started > PROBE_PATIENCE:
                self._verdicts[path] = HUNG
        if now >= self._next_round:
            self._next_round = now + PROBE_EVERY
            self._watched = json.loads(self._config.read_text())["file_systems"]
            for path in self._watched.keys() - self._probes.keys():
                self._probes[path] = fork(partial(probe, path, self._watched[path])), now

    def faults(self) -> list[str]:
        verdicts = ((path, self._verdicts.get(path, FINE)) for path in self._watched)
        return [f"{path} {FAULTS[verdict]}" for path, verdict in verdicts if verdict in FAULTS]


def groups(user: pwd.struct_passwd) -> Iterator[str]:
    for gid in os.getgrouplist(user.pw_name, user.pw_gid):
        with suppress(KeyError):
            yield grp.getgrgid(gid).gr_name


def key_remedies(user: pwd.struct_passwd) -> Iterator[str]:
    """The modes that make sshd ignore authorized_keys, or ssh a private key."""
    own_gid = None
    with suppress(KeyError):
        own = grp.getgrnam(user.pw_name)
        own_gid = None if set(own.gr_mem) - {user.pw_name} else own.gr_gid
    # As the user, since root may be nobody to the file server.
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    folder = Path(user.pw_dir, ".ssh")
    if not os.path.isdir(folder):
        return
    keys = [key for key in sorted(folder.glob("id_*")) if key.suffix != ".pub" and str(key).isprintable()]
    for path in (folder.parent, folder, folder / "authorized_keys", *keys):
        with suppress(OSError):
            found = path.stat()
            if path in keys and stat.S_ISREG(found.st_mode) and found.st_mode & 0o077:
                yield f"chmod go-rwx {shlex.quote(str(path))}"
            elif found.st_mode & (0o002 if found.st_gid == own_gid else 0o022):
                yield f"chmod go-w {shlex.quote(str(path))}"


def answer(connection: socket.socket, file_systems: FileSystems) -> int:
    part, uid = connection.recv(256).decode().split()
    if part == "file_systems":
        lines = file_systems.faults()
    else:
        lines = list({"groups": groups, "ssh_keys": key_remedies}[part](pwd.getpwuid(int(uid))))
    connection.sendall(os.fsencode("\n".join([*lines, "done"])))
    return FINE


def main(config: str, slurm_user: str) -> None:
    file_systems = FileSystems(Path(config))
    children: list[int] = []
    os.umask(0o177)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(SOCKET)
        shutil.chown(SOCKET, slurm_user)
        listener.listen()
        listener.settimeout(0.5)
        while True:
            file_systems.watch()
            children = [pid for pid in children if not os.waitpid(pid, os.WNOHANG)[0]]
            with suppress(socket.timeout), listener.accept()[0] as connection:
                if len(children) < MOST_CHILDREN:
                    children.append(fork(partial(answer, connection, file_systems)))


if __name__ == "__main__":
    main(*sys.argv[1:])
