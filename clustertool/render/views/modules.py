"""Lmod and its modulefiles."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clustertool.model import toolchains
from clustertool.model.cluster import Cluster
from clustertool.model.jails import jail_nodes
from clustertool.model.selection import EVERY_NODE
from clustertool.model.toolchains import APPS, Tool
from clustertool.render.views import shell

LMOD = "/usr/share/lmod/lmod"
OWN = "/etc/clustertool/modules"
PROGRAMS = "/usr/local/libexec/clustertool/modules"
# Lmod complains of an empty list, and 8.6 has no word for one. This unloads a module that is not there.
NO_DEFAULTS = "-none"


class Modulefile(NamedTuple):
    tool: Tool
    compiler: Tool | None  # what an MPI appears under
    is_default: bool

    @property
    def folder(self) -> str:
        level = f"/{self.compiler.label}" if self.compiler else ""
        return f"{OWN}{level}/modulefiles/{self.tool.name}"

    @property
    def family(self) -> str:
        return "mpi" if self.compiler else "compiler"

    @property
    def programs(self) -> str:
        return f"{PROGRAMS}/{self.family}/{self.tool.label}"

    @property
    def opens(self) -> list[str]:
        """The next level of the hierarchy."""
        if self.compiler:
            return [f"{APPS}/{self.compiler.label}/{self.tool.label}/modulefiles"]
        return [f"{root}/{self.tool.label}/modulefiles" for root in (OWN, APPS)]


class ModulesView:
    own = OWN
    programs = PROGRAMS

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._modules = cluster.environment.modules

    def are_on(self, name: str, groups: tuple[str, ...]) -> bool:
        return bool(self._modules) and ("eslogin" in groups or "compute" in groups or name in self._others)

    def packages(self, os: str, groups: tuple[str, ...]) -> list[str]:
        assert self._modules
        builds = not {EVERY_NODE, *groups}.isdisjoint(self._modules.compilers_on)
        return toolchains.library_packages(self._modules, os) + (
            toolchains.build_packages(self._modules, os) if builds else []
        )

    def modulefiles(self, os: str) -> list[Modulefile]:
        compilers, mpis = toolchains.compilers(self._modules, os), toolchains.mpis(self._modules, os)
        levels = [
            (None, compilers),
            *((each, [mpi for mpi in mpis if mpi.suits(each)]) for each in compilers),
        ]
        return [
            Modulefile(tool, compiler, tool is next(each for each in tools if each.name == tool.name))
            for compiler, tools in levels
            for tool in tools
        ]

    def links(self, os: str) -> list[tuple[str, str]]:
        files = self.modulefiles(os)
        found = {f"{each.programs}/{name}": to for each in files for name, to in each.tool.links.items()}
        return list(found.items())

    def has_mpi(self, os: str) -> bool:
        return bool(toolchains.mpis(self._modules, os))

    def settings(self, os: str) -> dict[str, str]:
        """Lmod's variables, to be read as `environment.variables` are."""
        assert self._modules
        names = self._modules.default
        if names is None:
            first = toolchains.compilers(self._modules, os)[:1]
            mpis = [mpi for each in first for mpi in toolchains.mpis(self._modules, os) if mpi.suits(each)]
            names = tuple(tool.module for tool in (*first, *mpis[:1]))
        return {
            "__CLUSTERTOOL_LMOD": "1",
            "MODULESHOME": LMOD,
            "LMOD_PKG": LMOD,
            "LMOD_DIR": f"{LMOD}/libexec",
            "LMOD_CMD": f"{LMOD}/libexec/lmod",
            "LMOD_RC": f"{OWN}/lmodrc.lua",
            "LMOD_SYSTEM_DEFAULT_MODULES": ":".join(names) or NO_DEFAULTS,
            "MODULEPATH": ":".join([*self._core_paths, "$MODULEPATH"]),
        }

    def settings_of(self, name: str) -> dict[str, str]:
        """What a named environment changes in them."""
        environment = self._cluster.environment
        named, settings = environment.named[name], {}
        if named.modules is not None:
            settings["LMOD_SYSTEM_DEFAULT_MODULES"] = ":".join(named.modules) or NO_DEFAULTS
        if named.module_paths:
            settings["MODULEPATH"] = ":".join([*named.module_paths, "$MODULEPATH"])
        if name in environment.markers:
            settings["LMOD_SYSTEM_NAME"] = name  # keeps its collections apart
        return settings

    @property
    def _core_paths(self) -> list[str]:
        assert self._modules
        return list(dict.fromkeys([f"{APPS}/modulefiles", f"{OWN}/modulefiles", *self._modules.paths]))

    def cache_settings(self, os: str) -> str:
        named = (path for each in self._cluster.environment.named.values() for path in each.module_paths)
        paths = list(dict.fromkeys([*self._core_paths, *named]))
        settings = {"cache": self.cache(os), "paths": paths, "spider": f"{LMOD}/libexec/spider"}
        return json.dumps(settings, indent=1) + "\n"

    def cache(self, os: str) -> str:
        return f"{APPS}/.lmod/{os}"

    @cached_property
    def cache_keepers(self) -> set[str]:
        """For each system, the one node that watches the tree. Root is squashed on all but its writers."""
        logins = self._cluster.groups["eslogin"]
        nodes = list(logins)
        if apps := self._cluster.storage.get(APPS):
            everyone = (*logins, *self._cluster.nodes.values())
            writers = [each for each in everyone if not {EVERY_NODE, *each.groups}.isdisjoint(apps.writers)]
            server = [each for each in everyone if each.name == apps.server]
            nodes = writers or server or nodes
        return set({node.os: node.name for node in reversed(nodes)}.values())

    @cached_property
    def _others(self) -> set[str]:
        return jail_nodes(self._cluster) | self.cache_keepers

    @staticmethod
    def lua(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    def lua_settings(self, name: str, value: str) -> Iterator[str]:
        """A declared variable, read as under `environment.variables`."""
        extensions = list(shell.extensions(name, value))
        for addition, is_prefix in extensions:
            yield f"{'prepend' if is_prefix else 'append'}_path({self.lua(name)}, {self._lua_word(addition)})"
        if not extensions:
            yield f"setenv({self.lua(name)}, {self._lua_word(value)})"

    def _lua_word(self, value: str) -> str:
        parts = []
        for text, variable in shell.pieces(value):
            parts += [self.lua(text)] * bool(text) + [f'(os.getenv("{variable}") or "")'] * bool(variable)
        return " .. ".join(parts) or '""'
