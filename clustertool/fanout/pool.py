"""The holder's links, grouped by the ssh configuration that they were made under."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Mapping

from clustertool.fanout import internals
from clustertool.fanout.channel import Unreachable
from clustertool.fanout.credentials import Credentials
from clustertool.fanout.host import Host
from clustertool.fanout.link import Link, ProgramLink, SshLink
from clustertool.fanout.route import Route
from clustertool.fanout.ssh_config import SshConfig, matches

MAX_JUMPS = 8
_LIST_AGENT_KEYS = b"\0\0\0\1\x0b"


def file_stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return path == os.devnull or (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _agent_stamp(path: str | None) -> bytes:
    if not path:
        return b""
    try:
        with socket.socket(socket.AF_UNIX) as agent:
            agent.settimeout(1)
            agent.connect(path)
            agent.sendall(_LIST_AGENT_KEYS)
            with agent.makefile("rb") as answer:
                return answer.read(int.from_bytes(answer.read(4), "big"))
    except OSError:
        return b""


class Profile:
    """One ssh config, with the keys and known hosts that it names; replaced when any of them changes."""

    def __init__(self, path: str | None, environment: Mapping[str, str]) -> None:
        self.config = SshConfig(path, environment)
        self.links: dict[object, SshLink] = {}
        self._stamps = {file: file_stamp(file) for file in self.config.files}
        self._agent = environment.get("SSH_AUTH_SOCK")
        self._agent_keys = _agent_stamp(self._agent)
        self.credentials = Credentials(self._watch)

    def _watch(self, path: str) -> None:
        self._stamps.setdefault(path, file_stamp(path))

    def is_current(self) -> bool:
        unchanged = all(file_stamp(path) == stamp for path, stamp in self._stamps.items())
        return unchanged and _agent_stamp(self._agent) == self._agent_keys


class Pool:
    def __init__(self) -> None:
        internals.stop_describing_packets()
        self._profiles: dict[object, Profile] = {}
        self._replaced: list[Profile] = []
        self.links: set[SshLink] = set()

    def profile(self, path: str | None, environment: Mapping[str, str]) -> Profile:
        path = os.path.join(environment["PWD"], path) if path else None
        key = (path, *map(environment.get, ("HOME", "USER", "SSH_AUTH_SOCK")))
        if key in self._profiles and not self._profiles[key].is_current():
            self._replaced.append(self._profiles.pop(key))
            for link in self._replaced[-1].links.values():
                link.retire()
        if key not in self._profiles:
            self._profiles[key] = Profile(path, environment)
        return self._profiles[key]

    def busy(self) -> bool:
        # A jump host is in use for as long as any connection runs through it.
        return any(link.users > link.riders for link in self.links)

    def tend(self, idle_seconds: float) -> None:
        now = time.monotonic()
        for link in list(self.links):
            link.tend()
            if not link.users and now - link.used > idle_seconds:
                link.close()
            if not link.users and link.retired:
                self.links.discard(link)
        while self._replaced and not self.busy():
            self._replaced.pop().credentials.close()


class Links:
    """Finds links for one request. With `fresh` they are new, and closed after their use."""

    def __init__(self, pool: Pool, environment: Mapping[str, str], fresh: bool = False) -> None:
        self._pool = pool
        self._environment = environment
        self._program = environment.get("C3_RSH") or environment.get("CLUSTERTOOL_SSH")
        self._fresh: dict[object, SshLink] | None = {} if fresh else None
        self._profiles: dict[str | None, tuple[Profile, object]] = {}

    def _profile(self, path: str | None) -> tuple[Profile, object]:
        if path not in self._profiles:
            profile = self._pool.profile(
                path or self._environment.get("CLUSTERTOOL_SSH_CONFIG") or None, self._environment
            )
            patterns = profile.config.sent_variables
            sent = [item for item in self._environment.items() if patterns and matches(item[0], patterns)]
            self._profiles[path] = profile, frozenset(sent)
        return self._profiles[path]

    def route(self, host: Host) -> Route:
        return Route(host, self._profile(host.config)[0].config, self._environment)

    def find(self, host: Host) -> Link:
        if self._program:
            return ProgramLink(self.route(host), self._program, self._environment)
        return self._find(host, 0)

    def _find(self, host: Host, depth: int) -> SshLink | ProgramLink:
        profile, sent = self._profile(host.config)
        links = profile.links if self._fresh is None else self._fresh
        if link := links.get((host, sent)):
            self._pool.links.add(link)
            return link
        if depth > MAX_JUMPS:
            raise Unreachable(f"ProxyJump goes round in a circle through {host.name}")
        route = self.route(host)
        hop = route.jump()
        jump = self._find(hop, depth + 1) if hop else None
        if route.needs_openssh() or isinstance(jump, ProgramLink):
            return ProgramLink(route, "ssh", self._environment)
        link = links[host, sent] = SshLink(route, profile.credentials, jump)
        link.retired = self._fresh is not None
        self._pool.links.add(link)
        return link
