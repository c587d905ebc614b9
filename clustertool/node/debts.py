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
    found: dict[tuple[str, str], list[bool]] = {}
    for debt in owed:
        found.setdefault((debt["verb"], debt["argument"]), []).append(debt["failed"])
    return {
        action: any(failed)
        for action, failed in found.items()
        if not all(failed)
        or action[1] in role["services"]
        or any(action in file["actions"] for file in role["files"])
    }


def empty_role(name: str) -> WantedRole:
    """Stands for a role that has left the node."""
    return {"name": name, "packages": [], "files": [], "validate": [], "services": {}, "checks": []}
