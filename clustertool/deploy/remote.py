"""Calls the functions of clustertool.node on nodes, as root."""

from __future__ import annotations

import json
import marshal
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from clustertool import resources
from clustertool.fanout.fleet import Fleet, Program

_MODULES = (
    "apply archive blocks change codec commands debts entries execute failure files guard journal machine "
    "observe serve units"
)
MARSHAL_VERSION = 4


class Reply(NamedTuple):
    name: str
    value: Any
    error: str = ""
    answered: bool = True


@cache
def _program() -> Program:
    folder = resources.PACKAGE / "node"
    modules = {f"clustertool.node.{name}": (folder / f"{name}.py").read_text() for name in _MODULES.split()}
    return Program(modules, "clustertool.node.serve:serve")


def pack(value: Any) -> bytes:
    return marshal.dumps(value, MARSHAL_VERSION)


def call(
    fleet: Fleet,
    function: str,
    arguments: Mapping[str, Mapping[str, Any]],
    common: Mapping[str, Any] | None = None,
    timeout: float | None = None,
) -> Iterator[Reply]:
    """`function` is "module.name"; it gets each node's own `arguments`, and the `common` ones."""
    if not arguments:
        return
    module, name = function.split(".")
    shared = pack((f"clustertool.node.{module}", name, common or {}))
    requests = {node: pack(own) for node, own in arguments.items()}
    for result in fleet.call(_program(), requests, shared=shared, timeout=timeout, sudo=True):
        if result.error:
            yield Reply(result.name, None, result.error, answered=False)
        else:
            reply = json.loads(result.stdout)
            yield Reply(result.name, reply.get("value"), reply.get("error", ""))
