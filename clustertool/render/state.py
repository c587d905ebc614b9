"""A node's desired state, as data. Nodes that want the same share the same objects."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from clustertool.model.problems import Place
from clustertool.node.entries import digest

Action = tuple[str, str]


@dataclass(frozen=True, eq=False)
class File:
    path: str
    kind: str  # file, block, link, directory or absent
    content: bytes = field(repr=False)  # a link's is its target
    mode: int
    owner: str
    group: str
    position: str
    actions: tuple[Action, ...]
    guard: bool
    keep: bool
    secret: bool
    verbatim: bool  # a program or other copied file, not configuration
    place: Place

    @cached_property
    def digest(self) -> str:
        return digest(self.content)

    @cached_property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    def key(self, role: str) -> str:
        return f"{self.path}#{role}" if self.kind == "block" else self.path


@dataclass(frozen=True)
class Check:
    name: str
    command: str
    fix: Action | None


@dataclass(frozen=True, eq=False)
class RoleState:
    name: str
    packages: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    validate: tuple[str, ...] = ()
    services: dict[str, str] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()


Bundle = tuple[RoleState, ...]


@dataclass(frozen=True)
class Role:
    name: str
    stage: str
    directory: Path
    is_site: bool

    @cached_property
    def is_ordinary(self) -> bool:
        """An Ansible role with no state.yml, which only Ansible can read."""
        return not (self.directory / "state.yml").exists()


@dataclass(frozen=True)
class Need:
    """A secret or a remembered value: taken over from a node that has one, else made or defaulted."""

    name: str
    is_secret: bool
    adopt: str
    otherwise: str  # a kind of secret, or the default value


@dataclass(frozen=True)
class Known:
    """What is not in the file. `secrets` is None where they must stay out."""

    secrets: dict[str, bytes] | None = field(default=None, repr=False)
    public_keys: dict[str, str] = field(default_factory=dict)
    remembered: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, dict[str, int]] = field(default_factory=dict)
