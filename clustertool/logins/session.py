"""One login: finds or makes the user's instance, and runs ssh to it on the user's own streams."""

from __future__ import annotations

import os
import pwd
import re
import select
import shlex
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins.backend import Access, Backend, open_backend
from clustertool.logins.orders import is_admitted, new_order
from clustertool.logins.settings import Settings, read_settings
from clustertool.logins.sshd import SFTP, unmet_restriction
from clustertool.logins.supervisor import WELCOME
from clustertool.logins.switchboard import FAILED
from clustertool.node.commands import ENVIRONMENT

READY_SECONDS = 30
# ssh runs as root with these, so no locale may be a path.
_PASSED_ON = re.compile(r"(TERM|LANG|LC_\w+)=[\w.@+-]*|SSH_ORIGINAL_COMMAND=.*", re.DOTALL)
_SSH_OPTIONS = (
    *("BatchMode=yes", "LogLevel=QUIET", "EscapeChar=none", "IdentitiesOnly=yes", "IdentityAgent=none"),
    *("StrictHostKeyChecking=yes", "GlobalKnownHostsFile=none", "UpdateHostKeys=no", "ProxyUseFdpass=yes"),
    *("PreferredAuthentications=publickey", "KexAlgorithms=curve25519-sha256", "ServerAliveInterval=30"),
    *("Ciphers=aes128-gcm@openssh.com", "SendEnv=LANG LC_* SSH_ORIGINAL_COMMAND"),
    # The user's own ssh does this where it counts, on the network.
    *("IgnoreUnknown=ObscureKeystrokeTiming", "ObscureKeystrokeTiming=no"),
)
# ssh closes the descriptors that it inherits, and takes a connection only from a program of its own.
_FETCH_CONNECTION = (
    "import _socket as s, sys; c = s.socket(s.AF_UNIX); c.connect(sys.argv[1]); "
    "s.socket(fileno=1).sendmsg([b'c'], c.recvmsg(1, 64)[1])"
)


def serve(switchboard: socket.socket, settings_file: Path, scratch: Path) -> None:
    """The kernel says who the caller is; nothing in the request does."""
    _, uid, _ = struct.unpack("iII", switchboard.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    length, streams, _, _ = socket.recv_fds(switchboard, 4, 3)
    request = switchboard.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL)
    command, *variables = os.fsdecode(request).split("\0")
    environment = dict(each.split("=", 1) for each in variables if _PASSED_ON.fullmatch(each))
    for stream in streams:
        os.set_inheritable(stream, False)
    status = FAILED
    try:
        settings, user = read_settings(settings_file), pwd.getpwuid(uid)
        if not is_admitted(settings, user):
            raise ClustertoolError(f"{user.pw_name} is not in its audience")
        origin = dict(each.partition("=")[::2] for each in variables)["SSH_CONNECTION"]
        if restriction := unmet_restriction(settings, user.pw_name, origin):
            raise ClustertoolError(f"this node's sshd restricts {user.pw_name} by {restriction}")
        access, connection = _reach(settings, open_backend(settings), user, scratch)
        print(f"{user.pw_name} enters {access.name}", file=sys.stderr)
        arguments = _ssh_arguments(scratch, access, user.pw_name, command, os.isatty(streams[0]))
        ssh = _start_ssh(arguments, scratch, connection, streams, environment)
    except (ClustertoolError, OSError) as error:
        print(f"UID {uid} is refused: {error}", file=sys.stderr)
        os.write(streams[2], f"The broker can't log you in: {error}\n".encode(errors="replace"))
    else:
        for stream in streams:
            os.close(stream)
        status = _attend(ssh, switchboard)
    with suppress(ConnectionError):
        switchboard.send(bytes([status]))


def _reach(
    settings: Settings, backend: Backend, user: pwd.struct_passwd, scratch: Path
) -> tuple[Access, socket.socket]:
    """An instance may be starting, or may end just now, and is then made again."""
    started = None
    while True:
        access = backend.find(user.pw_name) or backend.create(new_order(settings, user, scratch))
        started = started or time.monotonic()
        with suppress(OSError):
            return access, _knock(access)
        waited = time.monotonic() - started
        if waited > READY_SECONDS:
            raise ClustertoolError(f"{access.name} was not ready within {READY_SECONDS} s; try again")
        backend.discard_if_ended(user.pw_name)
        time.sleep(min(0.01 + waited / 10, 0.5))


def _knock(access: Access) -> socket.socket:
    is_local = isinstance(access.address, str)
    connection = socket.socket(socket.AF_UNIX if is_local else socket.AF_INET)
    try:
        connection.settimeout(1)
        connection.connect(access.address)
        if not is_local:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Another program may have had the port first, and will never answer.
        connection.settimeout(READY_SECONDS if is_local else 3)
        connection.sendall(access.keys["token"].encode())
        if connection.recv(len(WELCOME)) != WELCOME:
            raise ConnectionResetError
    except OSError:
        connection.close()
        raise
    connection.setblocking(True)
    return connection


def _ssh_arguments(folder: Path, access: Access, user: str, command: str, terminal: bool) -> list[str]:
    for name in ("key", "known_hosts"):
        (folder / name).touch(0o600)
        (folder / name).write_text(access.keys[name])
    fetch = shlex.join([sys.executable, "-IS", "-c", _FETCH_CONNECTION, f"{folder}/connection"])
    options = (*_SSH_OPTIONS, f"UserKnownHostsFile={folder}/known_hosts", f"ProxyCommand={fetch}")
    is_sftp = command.strip() == SFTP
    return [
        *("ssh", "-F", "none", "-i", f"{folder}/key", *(f"-o{option}" for option in options)),
        *("-s" if is_sftp else "-tt" if terminal else "-T", "-l", user, "--", access.name),
        *(["sftp"] if is_sftp else [command] if command else []),
    ]


def _start_ssh(
    arguments: list[str],
    folder: Path,
    connection: socket.socket,
    streams: list[int],
    environment: dict[str, str],
) -> subprocess.Popen[bytes]:
    with connection, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/connection")
        listener.listen()
        listener.settimeout(READY_SECONDS)
        ssh = subprocess.Popen(
            arguments,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            env={**environment, "PATH": ENVIRONMENT["PATH"], "SHELL": "/bin/sh"},
        )
        with listener.accept()[0] as fetcher:
            socket.send_fds(fetcher, [b"c"], [connection.fileno()])
    return ssh


def _attend(ssh: subprocess.Popen[bytes], switchboard: socket.socket) -> int:
    """The terminal's signals go to the switchboard, which tells of a new size, or dies."""
    ended = os.pidfd_open(ssh.pid)
    with suppress(ConnectionError):
        while ended not in select.select([ended, switchboard.fileno()], [], [])[0] and switchboard.recv(64):
            ssh.send_signal(signal.SIGWINCH)
    ssh.kill()
    status = ssh.wait()
    return status if status >= 0 else FAILED
