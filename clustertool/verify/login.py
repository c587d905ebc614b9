"""Logs in with paramiko as the user's ssh configuration says, and always checks the host key."""

from __future__ import annotations

import base64
import contextlib
import copy
import functools
import os
import socket
import subprocess
from collections.abc import Iterator
from typing import IO, Any

import asyncssh
import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentKey, AgentSSH
from paramiko.pkey import PublicBlob, UnknownKeyType

from clustertool.fanout.channel import Unreachable
from clustertool.fanout.credentials import Credentials
from clustertool.fanout.route import Route
from clustertool.fanout.ssh_config import proxy_of

Stream = socket.socket | paramiko.Channel
_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_CERTIFIED = "-cert-v01@openssh.com"
_UNREADABLE = (OSError, ValueError, TypeError, UnknownKeyType, UnsupportedAlgorithm, paramiko.SSHException)


class _Agent(AgentSSH):
    """paramiko's own class knows only $SSH_AUTH_SOCK, not IdentityAgent."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._connect(connection)  # type: ignore[attr-defined]


@functools.cache
def _private_key(path: str) -> paramiko.PKey | None:
    with contextlib.suppress(*_UNREADABLE):  # A key with a passphrase can only be used by the agent.
        return paramiko.PKey.from_path(path)
    return None


@functools.cache
def _public_key(path: str) -> bytes | None:
    for public in (f"{path}.pub", path):
        with contextlib.suppress(*_UNREADABLE):
            return asyncssh.read_public_key(public).public_data
    return None


class Login(Route):
    def start_proxy(self, errors: IO[bytes]) -> socket.socket | None:
        if not (command := proxy_of(self._settings, "proxycommand")):
            return None
        ours, theirs = socket.socketpair()
        with theirs:  # The program ends when our end closes.
            arguments = ["/bin/sh", "-c", f"exec {self._expand(command)}"]
            subprocess.Popen(arguments, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=errors)
        return ours

    def trusted(self, credentials: Credentials) -> tuple[list[Any], ...]:
        if self._is_set("revokedhostkeys"):
            raise Unreachable("paramiko cannot honour RevokedHostKeys; use @revoked lines in known_hosts")
        return super().trusted(credentials)

    def shake_hands(
        self, transport: paramiko.Transport, trusted: tuple[list[Any], ...], timeout: float
    ) -> None:
        keys, authorities, _ = trusted
        # A server shows only one of its keys, so ask first for the kinds that can be recognised.
        known = {name.decode() for key in keys for name in key.sig_algorithms}
        options = transport.get_security_options()
        kinds = sorted(options.key_types, key=lambda kind: kind not in known)
        certified = [kind + _CERTIFIED for kind in kinds if authorities]
        options.key_types = [*certified, *kinds]
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = timeout
        transport.start_client(timeout=timeout)
        self._check_host_key(transport.get_remote_server_key(), trusted)
        self._authenticate(transport, timeout)

    def _check_host_key(self, shown: paramiko.PKey, trusted: tuple[list[Any], ...]) -> None:
        keys, authorities, revoked = ({key.public_data for key in kind} for kind in trusted)
        certificate: Any = None
        if blob := shown.public_blob:  # Importing it checks the authority's signature.
            certificate = asyncssh.import_certificate(
                f"{blob.key_type} {base64.b64encode(blob.key_blob).decode()}"
            )
        signer = certificate.signing_key.public_data if certificate else None
        if revoked & {shown.asbytes(), signer}:
            raise Unreachable("host key refused: it is revoked")
        if shown.asbytes() in keys:
            return
        if signer not in authorities:
            problem = "host key has changed" if keys else "unknown host key"
            raise Unreachable(f"{problem}; `clustertool plan {self.host.name}` shows how to accept it")
        try:
            certificate.validate(asyncssh.public_key.CERT_TYPE_HOST, self.key_names()[0])
        except ValueError as error:
            raise Unreachable(f"host key refused: {error}") from None

    def _authenticate(self, transport: paramiko.Transport, timeout: float) -> None:
        with socket.socket(socket.AF_UNIX) as agent:
            agent.settimeout(timeout)
            for key in self._identities(agent):
                with contextlib.suppress(paramiko.AuthenticationException):
                    transport.auth_publickey(self.user, key)
                if transport.is_authenticated():
                    return
                if not transport.is_active():
                    break
        raise Unreachable(
            f"permission denied for {self.user}; verify logs in with keys only, "
            "and one with a passphrase must be in ssh-agent"
        )

    def _identities(self, agent: socket.socket) -> Iterator[paramiko.PKey]:
        files = self._paths("identityfile", *_DEFAULT_KEYS)
        named = {_public_key(path) for path in files}
        held = self._agent_keys(agent)
        # Named keys go first, because a server allows only a few tries.
        keys = [*filter(None, map(_private_key, files)), *(key for key in held if key.asbytes() in named)]
        if not self._is_set("identitiesonly"):
            keys += held
        unique = {key.asbytes(): key for key in keys}
        for key in held:
            if key.name.endswith(_CERTIFIED) and key.asbytes() in unique:
                yield _with_certificate(key, PublicBlob(key.name, key.blob))
        for path in (*self._paths("certificatefile"), *(f"{path}-cert.pub" for path in files)):
            with contextlib.suppress(KeyError, *_UNREADABLE):
                owner = unique[asyncssh.read_certificate(path).key.public_data]
                yield _with_certificate(owner, PublicBlob.from_file(path))
        yield from (_with_certificate(key, None) for key in unique.values())

    def _agent_keys(self, agent: socket.socket) -> list[AgentKey]:
        path = next(iter(self._paths("identityagent", "SSH_AUTH_SOCK")), "")
        with contextlib.suppress(*_UNREADABLE):
            if path := os.environ.get(path, "") if path == "SSH_AUTH_SOCK" else path:
                agent.connect(path)
                return list(_Agent(agent).get_keys())
        return []


def _with_certificate(key: paramiko.PKey, certificate: PublicBlob | None) -> paramiko.PKey:
    key = AgentKey(key.agent, key.blob) if isinstance(key, AgentKey) else copy.copy(key)
    key.public_blob = certificate
    return key
