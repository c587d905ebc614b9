"""The shapes that cross between controller and node. Nodes import this only for type checking."""

from __future__ import annotations

from typing import TypedDict

# ("restart", unit), ("reload", unit) or ("run", shell command)
Action = tuple[str, str]


class WantedFile(TypedDict):
    key: str  # the path, or path#role for a block, since roles may share that file
    path: str
    kind: str  # file, block, link, directory or absent
    digest: str
    mode: int
    owner: str
    group: str
    position: str
    actions: list[Action]
    guard: bool
    keep: bool
    secret: bool


class WantedCheck(TypedDict):
    name: str
    command: str
    fix: Action | None


class WantedRole(TypedDict):
    name: str
    packages: list[str]
    files: list[WantedFile]
    validate: list[str]
    services: dict[str, str]
    checks: list[WantedCheck]


class Difference(TypedDict, total=False):
    kind: str  # package, file, removal, service, retired, action, check or record
    subject: str
    summary: str
    digest: str  # of what is there now; "" if nothing, and missing if it must not be shown
    lines: list[str]
    guard: bool


class Facts(TypedDict):
    os: str
    hostname: str
    memory: int
    cpus: int


class Observation(TypedDict):
    facts: Facts
    deployed_as: str
    unconfirmed: list[str]
    versions: dict[str, str]
    roles: dict[str, list[Difference]]


class RoleOrder(TypedDict):
    """One role to apply, with what the observation found."""

    role: WantedRole
    contents: dict[str, bytes]
    guarded: bool
    leaving: list[str]
    retiring: list[str]
    mended_later: dict[str, str]  # by unit: a later role that changes its files, and may get it started
    deferred: list[str]  # units that a later role restarts
    serial: int  # no identity up to this one may replace what the order brings


class Outcome(TypedDict, total=False):
    done: list[str]
    unfinished: list[str]  # roles whose own Ansible tasks have to run
    guarded: bool  # the role after those done waits to be confirmed
    error: str
