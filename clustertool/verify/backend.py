"""testinfra's paramiko backend, on our connections: its own accepts any host key, and knows no ProxyJump."""

from __future__ import annotations

import contextlib
from typing import Any, ClassVar

import testinfra.backend
from testinfra.backend.base import BaseBackend, CommandResult

from clustertool.fanout.channel import Unreachable
from clustertool.verify.command import Command, CommandTimeoutError
from clustertool.verify.connections import Connections
from clustertool.verify.results import NotTriedError

COMMAND_TIMEOUT = 60


class Backend(BaseBackend):  # type: ignore[misc]
    NAME = "paramiko"
    connections: ClassVar[Connections]

    @classmethod
    def install(cls, connections: Connections) -> None:
        """Also serves the hosts that a site's check asks testinfra for by name."""
        cls.connections = connections
        testinfra.backend.BACKENDS[cls.NAME] = f"{__name__}.{cls.__name__}"

    def __init__(self, hostspec: str, **options: Any) -> None:
        named = self.parse_hostspec(hostspec)
        host = self.connections.host(named.name)
        self._target = host._replace(user=named.user or host.user, port=int(named.port or 0) or host.port)
        self._as_root = not named.user
        super().__init__(named.name, **options)

    def get_encoding(self) -> str:
        return "utf-8"

    def decode(self, data: bytes) -> str:
        return data.decode(errors="replace")

    def start(self, command: str, *args: str) -> Command:
        try:
            return self.connections.start(self._target, self.get_command(command, *args), self._as_root)
        except Unreachable as error:
            raise NotTriedError(f"{self.hostname} is unreachable: {error}") from None

    def run(
        self, command: str, *args: str, stdin: bytes = b"", timeout: float = COMMAND_TIMEOUT, **_: Any
    ) -> CommandResult:
        text = self.quote(command, *args)
        with contextlib.closing(self.start(text)) as running:
            running.send(stdin)
            try:
                status = running.finish(timeout)
            except CommandTimeoutError as error:
                raise CommandTimeoutError(f"{error} from: {text}") from None
        if status < 0:  # Not a result: `assert host.run(...).failed` must not pass on a node that has died.
            raise NotTriedError(f"the connection was lost, or a signal ended: {text}")
        return self.result(status, self.encode(text), bytes(running.stdout), bytes(running.stderr))
