"""A connection through ssh's ProxyCommand."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Mapping
from typing import Any


class _Optionless(socket.socket):
    """asyncssh 2.10 sets TCP's options on any socket."""

    def setsockopt(self, *option: Any) -> None:
        pass


class ProxyCommand:
    """Takes a jump host's place for asyncssh, whose own way would run it in the holder's environment."""

    def __init__(self, command: str, environment: Mapping[str, str]) -> None:
        self._command = command
        self._environment = environment

    async def create_connection(self, factory: Any, host: str, port: int) -> Any:
        ours, theirs = socket.socketpair()
        with theirs:
            await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", f"exec {self._command}"),
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                env=self._environment,
            )
        return await asyncio.get_running_loop().create_connection(
            factory, sock=_Optionless(fileno=ours.detach())
        )
