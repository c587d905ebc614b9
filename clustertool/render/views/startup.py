"""Shell startup: what the file systems and the named environments add to what is declared."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clustertool.model.cluster import Cluster
from clustertool.model.sections.base import Script
from clustertool.render.views import shell

SCRIPTS = "/etc/profile.d/clustertool.d"
_SHORT_ALIASES = {"WORK": "cdw", "SCRATCH": "cds", "HOME": "cdh"}


class Mask(NamedTuple):
    path: str
    environments: list[str]


class StartupView:
    def __init__(self, cluster: Cluster) -> None:
        self._environment = cluster.environment
        self.variables = {
            each.variable: f"{point}/$USER" for point, each in cluster.storage.items() if each.variable
        }

    @cached_property
    def shortcuts(self) -> dict[str, str]:
        """The variable that each `cd` alias goes to. Other letters are left to programs such as cdo."""
        names = [*self.variables, "HOME"] if self.variables else []
        found = {_SHORT_ALIASES.get(name, f"cd{name.lower()}"): name for name in names}
        return {alias: name for alias, name in found.items() if alias not in self._environment.aliases}

    @property
    def has_functions(self) -> bool:
        """Whether bash scripts have anything to read."""
        return bool(self.variables or self._environment.modules or self._environment.node_types)

    @staticmethod
    def node_type(groups: tuple[str, ...]) -> str:
        return "compute" if "compute" in groups and "eslogin" not in groups else "login"

    def scripts(self, name: str = "") -> list[Script]:
        """The common scripts or those of a named environment, by their paths on a node."""
        declared = self._environment.named[name] if name else self._environment
        folder = f"{SCRIPTS}/{name}" if name else SCRIPTS
        return [Script(f"{folder}/{each.name}", each.text) for each in shell.numbered(declared.scripts)]

    @property
    def all_scripts(self) -> list[Script]:
        return [script for name in ("", *self._environment.named) for script in self.scripts(name)]

    def sourced(self, name: str, csh: bool) -> list[str]:
        return [each.name for each in self.scripts(name) if each.name.endswith(".csh") == csh]

    @cached_property
    def masks(self) -> list[Mask]:
        named = self._environment.named
        paths = dict.fromkeys(path for each in named.values() for path in each.mask)
        return [Mask(path, [name for name, each in named.items() if path in each.mask]) for path in paths]

    def vendor_scripts(self, suffix: str) -> Iterator[str]:
        """The masked scripts that /etc/profile would source for a login shell."""
        for path, _ in self.masks:
            if path.rpartition("/")[0] == "/etc/profile.d" and path.endswith(suffix):
                yield path
