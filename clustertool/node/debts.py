"""Which role pays a restart, a reload or a command that a changed file has made necessary."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container
    from typing import Any

    from clustertool.node.wire import WantedRole


def due(owed: list[dict[str, Any]], role: WantedRole, deferred: Container[str]) -> list[dict[str, Any]]:
    """A unit that a later role lists waits for that role, so a shared file lands everywhere first."""
    return [
        debt
        for debt in owed
        if (debt["role"] == role["name"] and (debt["verb"] == "run" or debt["argument"] not in deferred))
        or (debt["verb"] != "run" and debt["argument"] in role["services"])
    ]


def actions(owed: list[dict[str, Any]], role: WantedRole) -> dict[tuple[str, str], bool]:
    """Each action once, with whether it has failed before.

    One that failed and that the role has since dropped is left out, or it would block every later deploy.
    """
    wanted = {*role["services"], *(argument for file in role["files"] for _, argument in file["actions"])}
    wanted.update(debt["argument"] for debt in owed if debt["retry"] or not debt["failed"])
    failed = {debt["argument"] for debt in owed if debt["failed"]}
    return {
        (debt["verb"], debt["argument"]): debt["argument"] in failed
        for debt in owed
        if debt["argument"] in wanted
    }


def empty_role(name: str) -> WantedRole:
    """Stands for a role that has left the node."""
    return {"name": name, "packages": [], "files": [], "validate": [], "services": {}, "checks": []}
