"""Calls the functions of clustertool.node on nodes, as root."""

from __future__ import annotations

import json
import marshal
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from clustertool import resources
from clustertool.fanout.fleet import Fleet, Program, Result

_MODULES = (
    "apply archive blocks change codec commands debts disk entries execute failure files guard journal "
    "machine observe serve units"
)
MARSHAL_VERSION = 4
ANSWER_SECONDS = 120


class Reply(NamedTuple):
    name: str
    value: Any
    error: str = ""
    answered: bool = True


def sources(package: str = "") -> dict[str, str]:
    """The applier's modules by dotted name, and with them those of one package below clustertool.node."""
    folder = resources.PACKAGE / "node"
    paths = {name: folder / f"{name}.py" for name in _MODULES.split()}
    if package:
        paths |= {f"{package}.{path.stem}": path for path in sorted((folder / package).glob("[!_]*.py"))}
    return {f"clustertool.node.{name}": path.read_text() for name, path in paths.items()}


@cache
def _program(package: str) -> Program:
    return Program(sources(package), "clustertool.node.serve:serve")


def pack(value: Any) -> bytes:
    return marshal.dumps(value, MARSHAL_VERSION)


def call(
    fleet: Fleet,
    function: str,
    arguments: Mapping[str, Mapping[str, Any]],
    common: Mapping[str, Any] | None = None,
    timeout: float | None = None,
) -> Iterator[Reply]:
    """Starts at once. `function` is "module.name"; it gets a node's own `arguments` and the `common` ones."""
    module, name = function.rsplit(".", 1)
    shared = pack((f"clustertool.node.{module}", name, common or {}))
    requests = {node: pack(own) for node, own in arguments.items()}
    program = _program(module.rpartition(".")[0])
    results = fleet.call(program, requests, shared=shared, timeout=timeout, sudo=True) if requests else ()
    return map(_reply, results)


def _reply(result: Result) -> Reply:
    if result.error:
        return Reply(result.name, None, result.error, answered=False)
    reply = json.loads(result.stdout)
    return Reply(result.name, reply.get("value"), reply.get("error", ""))


class RollCall:
    """Finds all the dead nodes in one timeout, while the controller gets on with its own work."""

    def __init__(self, fleet: Fleet, names: Iterable[str]) -> None:
        self._replies = call(fleet, "machine.facts", {name: {} for name in names}, timeout=ANSWER_SECONDS)

    def absent(self) -> dict[str, str]:
        return {reply.name: reply.error for reply in self._replies if reply.error}
