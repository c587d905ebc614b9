"""The user's keys, agent and known hosts, each read once for all hosts."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import os
from collections.abc import Callable, Sequence
from typing import Any

import asyncssh
from asyncssh.known_hosts import SSHKnownHosts

_UNREADABLE = (OSError, ValueError)  # asyncssh's import errors are ValueErrors


class Credentials:
    def __init__(self, watch: Callable[[str], None]) -> None:
        self._watch = watch
        self._known_hosts: dict[tuple[str, ...], SSHKnownHosts] = {}
        self._keys: dict[object, asyncio.Task[list[asyncssh.SSHKeyPair]]] = {}
        self._agents: list[asyncssh.SSHAgentClient] = []

    def close(self) -> None:
        for agent in self._agents:
            agent.close()

    def trusted(self, files: Sequence[str], names: Sequence[str], port: int) -> tuple[list[Any], ...]:
        """The host keys, certificate authorities and revoked keys listed under any of these names."""
        known = self._known_hosts.get(tuple(files))
        if known is None:
            known = self._known_hosts[tuple(files)] = SSHKnownHosts()
            for path in files:
                self._watch(path)
                with contextlib.suppress(OSError), open(path, errors="replace") as file:
                    for line in file:
                        with contextlib.suppress(ValueError):  # ssh also passes over a bad line
                            known.load(line)
        found = [known.match(name, "", None if port == 22 else port) for name in names]
        keys, authorities, revoked = ([key for match in found for key in match[kind]] for kind in range(3))
        # A key filed under the first name is not overruled by another under the second.
        return list(found[0][0]) or keys, authorities, revoked

    async def keys(
        self, files: Sequence[str], certificates: Sequence[str], agent: str | None, only_files: bool
    ) -> list[asyncssh.SSHKeyPair]:
        key = (tuple(files), tuple(certificates), agent, only_files)
        if key not in self._keys:
            self._keys[key] = asyncio.create_task(self._load(files, certificates, agent, only_files))
        return await asyncio.shield(self._keys[key])

    async def _load(
        self, files: Sequence[str], certificate_files: Sequence[str], agent: str | None, only_files: bool
    ) -> list[asyncssh.SSHKeyPair]:
        named: set[bytes] = set()
        from_files: list[asyncssh.SSHKeyPair] = []
        certificates: list[asyncssh.SSHCertificate] = []
        for path in files:
            self._watch(path)
            for public in (path, f"{path}.pub"):
                with contextlib.suppress(*_UNREADABLE):
                    named.add(asyncssh.read_public_key(public).public_data)
            with contextlib.suppress(*_UNREADABLE):  # A key with a passphrase can only be used by the agent.
                from_files += asyncssh.load_keypairs([asyncssh.read_private_key(path)])
        for path in (*certificate_files, *(f"{path}-cert.pub" for path in files)):
            self._watch(path)
            with contextlib.suppress(*_UNREADABLE):
                certificates.append(asyncssh.read_certificate(path))
        from_agent = await self._agent_keys(agent) if agent and os.path.exists(agent) else []
        # Named keys go first, because a server allows only a few tries.
        pairs = from_files + [pair for pair in from_agent if pair.key_public_data in named]
        if not only_files:
            pairs += [pair for pair in from_agent if pair.key_public_data not in named]
        certified = []
        for certificate in certificates:
            for pair in pairs:
                if pair.key_public_data == certificate.key.public_data:
                    certified.append(copy.copy(pair))
                    certified[-1].set_certificate(certificate)
        unique: dict[bytes, asyncssh.SSHKeyPair] = {}
        for pair in certified + pairs:
            unique.setdefault(pair.public_data, pair)
        return list(unique.values())

    async def _agent_keys(self, path: str) -> list[asyncssh.SSHKeyPair]:
        with contextlib.suppress(*_UNREADABLE, asyncssh.Error):
            if agent := await asyncssh.connect_agent(path):
                self._agents.append(agent)
                return list(await agent.get_keys())
        return []
