"""What apt and dnf have in common, as far as building a tree goes."""

from abc import ABC, abstractmethod

from clustertool.images.blueprint import Blueprint
from clustertool.images.host import Report
from clustertool.images.layers import Layers, Stack
from clustertool.images.sandbox import Sandbox

Versions = dict[str, str]


class Installer(ABC):
    """Fetches on the host, so that the tree needs no network and sees no password."""

    def __init__(self, blueprint: Blueprint, layers: Layers, report: Report) -> None:
        self.blueprint = blueprint
        self.recipe = blueprint.recipe
        self.layers = layers
        self.report = report

    @property
    def unforeseen(self) -> list[str]:
        """Whatever chooses versions in a way that `prepare` can't tell."""
        return []

    @abstractmethod
    def prepare(self, base: Stack, names: list[str], kept: Versions, refresh: bool) -> Versions | None:
        """The versions that installing will give, if they can be foreseen: those `kept`, where possible."""

    @abstractmethod
    def bootstrap(self, sandbox: Sandbox) -> None:
        """Makes an empty tree ready for `install`."""

    @abstractmethod
    def install(self, sandbox: Sandbox, names: list[str]) -> None: ...

    @abstractmethod
    def installed(self, sandbox: Sandbox) -> Versions: ...

    @abstractmethod
    def headers_of(self, kernel: str, versions: Versions) -> str: ...

    @abstractmethod
    def own_files(self) -> dict[str, bytes]:
        """What the finished tree needs to install more packages by itself."""
