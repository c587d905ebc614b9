"""How to reach one machine."""

from __future__ import annotations

from typing import Any, NamedTuple


class Host(NamedTuple):
    name: str  # as `ssh NAME` would be given it
    config: str | None = None  # as `ssh -F`; None is $CLUSTERTOOL_SSH_CONFIG, else the usual files
    user: str | None = None  # overrides the ssh config
    port: int | None = None
    known_hosts: str | None = None  # a file that is trusted as well as the ssh config's
    # These two apply only where the ssh config says nothing of how to get there.
    address: str | None = None
    via: Host | None = None

    @property
    def jump(self) -> str | None:
        return self.via.name if self.via else None

    def plain(self) -> tuple[Any, ...]:
        return (*self[:-1], self.via and self.via.plain())

    @staticmethod
    def from_plain(fields: tuple[Any, ...]) -> Host:
        host = Host(*fields)
        return host._replace(via=Host.from_plain(fields[-1])) if host.via else host
