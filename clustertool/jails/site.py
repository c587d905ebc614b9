"""All the jails that a command can reach: one node's for staff, and every node's from the controller."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clustertool.errors import UsageError
from clustertool.jails.door import Door


class Site:
    """As seen on the jails' node. The controller's, which can also make trees, extends it."""

    def __init__(self, doors: Sequence[Door]) -> None:
        self.doors = doors

    @staticmethod
    def of_this_node(acting_as: str | None) -> Site:
        return Site([Door(os.uname().nodename, None, acting_as)])

    def jails(self) -> list[dict[str, Any]]:
        return [{**row, "node": door.node} for door in self.doors for row in door.ask("jails")]

    def published(self) -> list[dict[str, Any]]:
        return list({row["package"]: row for door in self.doors for row in door.ask("published")}.values())

    def door_to(self, name: str) -> Door:
        if len(self.doors) == 1:
            return self.doors[0]
        nodes = [row["node"] for row in self.jails() if row["name"] == name]
        if len(nodes) != 1:
            found = f"{' and '.join(nodes)} each have a" if nodes else "there is no"
            raise UsageError(f"{found} jail {name}", "see `clustertool jail list`")
        return next(door for door in self.doors if door.node == nodes[0])

    def ready(self, name: str) -> Door:
        """The door to a jail that is about to be used."""
        return self.door_to(name)

    def usual_jail(self) -> str:
        """The only shared jail open to the caller; of several, the only one that is not restricted."""
        shared = [row for row in self.jails() if row["access"] and not row["clone_of"]]
        chosen = [row for row in shared if not row["restricted"]] or shared
        if len(chosen) != 1:
            raise UsageError("which jail?", f"name one of: {', '.join(row['name'] for row in shared)}")
        return str(chosen[0]["name"])

    def refresh(self, names: Sequence[str], force: bool) -> dict[str, str]:
        """Returns the image that each now has. With no names, it is all shared jails."""
        names = names or [row["name"] for row in self.jails() if row["access"] and not row["clone_of"]]
        return {name: self.door_to(name).ask("refresh", name=name, force=force) for name in names}

    def publish(self, rpms: Sequence[Path], jail: str | None, force: bool) -> list[str]:
        sizes = [(str(path), path.stat().st_size) for path in rpms]
        return list(self._publishing_door(jail).ask("publish", rpms, sizes=sizes, jail=jail, force=force))

    def unpublish(self, names: Sequence[str], jail: str | None, force: bool) -> list[str]:
        return list(self._publishing_door(jail).ask("unpublish", names=names, force=force))

    def _publishing_door(self, jail: str | None) -> Door:
        if jail is None and len(self.doors) > 1:
            raise UsageError("the jails are on several nodes", "say which to publish from with --jail")
        return self.door_to(jail or "")
