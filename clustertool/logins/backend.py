"""What a broker needs of whatever runs its instances."""

from __future__ import annotations

import importlib
from typing import NamedTuple, Protocol

from clustertool.logins.settings import Settings, Volume

# An instance has its order's files here, for root alone to read, and runs this as root and process 1.
FILES = "/run/clustertool-instance"
COMMAND = ("/usr/bin/python3", "-IS", f"{FILES}/supervisor.py")
CAPABILITIES = ("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "SYS_CHROOT")

PENDING, WAITING, TERMINATING = "Pending", "Waiting", "Terminating"
NOT_READY, READY = "Running: Not Ready", "Running: Ready"


class Order(NamedTuple):
    """An instance to be made."""

    name: str  # uai-USER-1234abcd, a DNS label
    owner: str
    volumes: list[Volume]  # the class's and the home folder, a folder before those within it
    files: dict[str, str]  # by base name
    keys: dict[str, str]  # for brokers alone, and never for the instance


class Access(NamedTuple):
    """The way into an instance, which need not be up yet."""

    name: str
    address: str | tuple[str, int]  # a Unix socket or a TCP port; COMMAND takes either as its argument
    keys: dict[str, str]


class Instance(NamedTuple):
    name: str
    owner: str
    class_name: str
    image: str
    state: str
    created: float
    host: str


class Backend(Protocol):
    """The instances of one broker. Many processes, on many hosts, may call these at once."""

    def find(self, owner: str) -> Access | None:
        """Runs at every login, so it has to be quick."""

    def create(self, order: Order) -> Access:
        """If the owner has an instance by now, makes nothing and returns the way into that one."""

    def discard_if_ended(self, owner: str) -> None:
        """Runs when an instance doesn't answer. Raises the cause if it can never start."""

    def instances(self) -> list[Instance]: ...

    def delete(self, instance: Instance) -> None:
        """Returns when all of it is gone. A successor with another name is left alone."""

    def sweep(self) -> None:
        """Removes what is left of ended and half-made instances. Runs every few seconds."""


def open_backend(settings: Settings) -> Backend:
    backend: Backend = importlib.import_module(f"clustertool.logins.{settings.backend}").backend(settings)
    return backend
