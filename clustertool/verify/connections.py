"""One process's paramiko connections. A host that fails to answer is never waited for again."""

from __future__ import annotations

import contextlib
import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import paramiko

from clustertool.fanout.channel import Unreachable
from clustertool.fanout.credentials import Credentials
from clustertool.fanout.host import Host
from clustertool.fanout.pool import MAX_JUMPS
from clustertool.fanout.quoting import in_sh
from clustertool.fanout.ssh_config import SshConfig
from clustertool.verify.command import Command, is_readable
from clustertool.verify.login import Login, Stream

HANDSHAKES_AT_ONCE = 2  # More would only share the interpreter, and run into their timeouts together.
_BROKEN = (OSError, EOFError, ValueError, paramiko.SSHException)


class Connections:
    def __init__(self, hosts: dict[str, Host], timeout: float) -> None:
        self.timeout = timeout
        self._hosts = hosts
        self._config = SshConfig(next(iter(hosts.values())).config, os.environ)
        self._credentials = Credentials(lambda path: None)
        self._reading_keys = threading.Lock()
        self._handshakes = threading.Semaphore(HANDSHAKES_AT_ONCE)
        self._locks: dict[Host, threading.RLock] = {}
        self._open: dict[Host, tuple[Login, paramiko.Transport]] = {}
        self._failed: dict[Host, str] = {}

    def host(self, name: str) -> Host:
        return self._hosts.get(name) or Host(name, self._config.path)

    def open_all(self, names: Iterable[str]) -> dict[str, str]:
        """Connects to all at once. Returns why each that failed did."""

        def attempt(name: str) -> None:
            with contextlib.suppress(Unreachable):
                self._connect(self.host(name))

        names = set(names)
        with ThreadPoolExecutor(len(names) or 1) as threads:
            list(threads.map(attempt, names))
        return {name: cause for name in names if (cause := self.failure(name))}

    def failure(self, name: str) -> str | None:
        return self._failed.get(self.host(name))

    def give_up_on(self, causes: dict[str, str]) -> None:
        self._failed.update({self.host(name): cause for name, cause in causes.items()})

    def start(self, host: Host, script: str, as_root: bool = True) -> Command:
        login, transport = self._connect(host)
        try:
            channel = transport.open_session(timeout=self.timeout)
            channel.settimeout(self.timeout)
            # paramiko would wait for ever for the server to accept the command.
            watchdog = threading.Timer(self.timeout, transport.close)
            watchdog.start()
            try:
                channel.exec_command("sudo -n " * (as_root and login.user != "root") + in_sh(script))
            finally:
                watchdog.cancel()
        except paramiko.ChannelException:
            raise Unreachable("sshd refuses another session") from None
        except _BROKEN:
            self._failed[host] = "stopped answering"
            raise Unreachable(self._failed[host]) from None
        return Command(channel)

    def _connect(self, host: Host, depth: int = 0) -> tuple[Login, paramiko.Transport]:
        with self._locks.setdefault(host, threading.RLock()):
            if host not in self._open and host not in self._failed:
                try:
                    self._open[host] = self._log_in(host, depth)
                except Unreachable as error:
                    self._failed[host] = str(error)
                except TimeoutError:
                    self._failed[host] = f"no answer within {self.timeout:g} s"
                except _BROKEN as error:
                    cause = getattr(error, "strerror", None) or str(error) or "connection closed"
                    self._failed[host] = cause[0].lower() + cause[1:]
            if host in self._failed:
                raise Unreachable(self._failed[host])
            return self._open[host]

    def _log_in(self, host: Host, depth: int) -> tuple[Login, paramiko.Transport]:
        login = Login(host, self._config, os.environ)
        with self._reading_keys:
            trusted = login.trusted(self._credentials)
        jump = self._jump(login, depth)
        with tempfile.TemporaryFile() as proxy_errors:
            deadline = time.monotonic() + self.timeout
            stream = self._dial(login, jump, proxy_errors)
            # Waiting for the greeting is what dead hosts cost, so it is done outside the handshakes' queue.
            if not is_readable(stream, deadline - time.monotonic()):
                stream.close()
                raise TimeoutError
            transport = paramiko.Transport(stream)
            try:
                with self._handshakes:
                    login.shake_hands(transport, trusted, self.timeout)
            except (Unreachable, *_BROKEN) as error:
                transport.close()
                proxy_errors.seek(0)
                said = proxy_errors.read().decode(errors="replace").strip().splitlines()
                if said and not isinstance(error, Unreachable):
                    raise Unreachable(f"ProxyCommand: {said[-1]}") from None
                raise
        return login, transport

    def _jump(self, login: Login, depth: int) -> paramiko.Transport | None:
        if not (hop := login.jump()):
            return None
        if depth >= MAX_JUMPS or hop.name == login.host.name:
            raise Unreachable(f"ProxyJump goes round in a circle through {hop.name}")
        try:
            return self._connect(hop, depth + 1)[1]
        except Unreachable as error:
            raise Unreachable(f"jump host {hop.name}: {error}") from None

    def _dial(self, login: Login, jump: paramiko.Transport | None, proxy_errors: IO[bytes]) -> Stream:
        address = (login.hostname, login.port)
        if jump:
            try:
                return jump.open_channel("direct-tcpip", address, ("127.0.0.1", 0), timeout=self.timeout)
            except paramiko.SSHException:
                raise Unreachable(f"its jump host cannot connect to port {login.port}") from None
        if proxy := login.start_proxy(proxy_errors):
            return proxy
        stream = socket.create_connection(address, self.timeout)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream
