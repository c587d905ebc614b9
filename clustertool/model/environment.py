"""Checks the shell environment and modules."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from clustertool.model import toolchains
from clustertool.model.cluster import Cluster, Node
from clustertool.model.problems import BadValueError
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.environment import Environment, Modules
from clustertool.model.selection import EVERY_NODE
from clustertool.model.source import KeyPath, Source
from clustertool.model.toolchains import Tool

T = TypeVar("T")
_MODULES = ("environment", "modules")
# Switching environments makes and deletes a marker, so it can't be a file that means something else.
_TAKEN_MARKERS = (
    *(".bashrc", ".bash_profile", ".bash_login", ".profile", ".cshrc", ".tcshrc", ".login", ".zshenv"),
    *(".zprofile", ".zshrc", ".zlogin", ".init.sh", ".init.csh", ".ssh", ".config", ".hushlogin"),
)
_SHELLS_OWN = ("profile", "bashrc", "bash.bashrc", "zshenv", "csh.cshrc", "csh.login")


def check_environment(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    environment = cluster.environment
    _check_markers(source, environment)
    _check_named(source, environment)
    if environment.modules and _MODULES not in source.damaged:
        for group in () if source.has_lost_nodes() else environment.modules.compilers_on:
            groups = [*cluster.groups, EVERY_NODE]
            source.check_reference((*_MODULES, "compilers_on"), "group", group, groups, ("groups",))
        for os in dict.fromkeys(node.os for node in samples if {"eslogin", "compute"} & {*node.groups}):
            _check_toolchains(source, environment.modules, os)


def _check_markers(source: Source, environment: Environment) -> None:
    holders: dict[str, str] = {}
    for name, each in list(environment.named.items())[:1]:
        if each.marker and ("environment", "named") not in source.damaged:
            message = f"{name} comes first, so it is what users get with no marker"
            source.error(("environment", "named", name, "marker"), message, "put the default one first")
    for name, marker in environment.markers.items():
        path = ("environment", "named", name, "marker")
        if marker in _TAKEN_MARKERS:
            source.error(path, f"~/{marker} has another use", f"choose a name like ~/.use_{name}")
        elif (holder := holders.setdefault(marker, name)) != name:
            source.error(path, f"~/{marker} is the marker of {holder} too", "give each its own")


def _check_named(source: Source, environment: Environment) -> None:
    for name, each in environment.named.items():
        path = ("environment", "named", name)
        for index, script in enumerate(each.mask):
            if script.rpartition("/")[2] in _SHELLS_OWN or "clustertool" in script:
                hint = "name a vendor's script that it sources, like /etc/profile.d/modules.sh"
                source.error((*path, "mask", index), f"shells can't start without {script}", hint)
        if not environment.modules and not source.is_dropped(*_MODULES):
            for key in (key for key in ("modules", "module_paths") if getattr(each, key)):
                source.error((*path, key), "modules are not switched on", "add `modules: {}` to environment")


def _check_toolchains(source: Source, modules: Modules, os: str) -> None:
    declared = toolchains.declared_compilers(modules)
    compilers = _tools(source, (*_MODULES, "compilers"), declared, toolchains.compiler, os)
    if len(compilers) < len(declared):
        return
    for mpi in _tools(source, (*_MODULES, "mpi"), toolchains.declared_mpis(modules), toolchains.mpi, os):
        path = (*_MODULES, "mpi", mpi.key)
        known = [name for each in compilers for name in (each.name, each.module)]
        for name in mpi.compilers or ():
            source.check_reference((*path, "compilers"), "compiler", name, known, (*_MODULES, "compilers"))
        if not compilers or mpi.compilers == ():
            source.error(path, f"{mpi.key} has no compiler to appear under", "declare one under `compilers`")


def _tools(
    source: Source, path: KeyPath, declared: Mapping[str, T], resolve: Callable[[str, T, str], Tool], os: str
) -> list[Tool]:
    tools: list[Tool] = []
    for key, each in declared.items():
        try:
            tool = resolve(key, each, os)
        except BadValueError as error:
            source.error((*path, key), error.message, error.hint)
            continue
        for other in tools:
            if other.module == tool.module and other.path != tool.path:
                source.error((*path, key), f"{other.key} is {tool.module} too", "give a fuller version")
            elif other.module != tool.module and other.label == tool.label:
                hint = f"give it a `label`, like {tool.name}{tool.version.replace('.', '_')}"
                source.error((*path, key), f"{key} has the label {tool.label}, as {other.key} does", hint)
        tools.append(tool)
    return tools
