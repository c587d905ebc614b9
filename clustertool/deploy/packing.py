"""Desired state in the form that nodes read."""

from __future__ import annotations

from functools import cache

from clustertool.deploy.remote import pack
from clustertool.node.wire import WantedFile, WantedRole
from clustertool.render.state import File, RoleState


class Packer:
    """Packs what nodes share only once. No content goes with it, only digests."""

    def __init__(self) -> None:
        self.packed = cache(lambda role: pack(self.role(role)))
        self._file = cache(_file)

    def role(self, role: RoleState) -> WantedRole:
        return {
            "name": role.name,
            "packages": list(role.packages),
            "files": [self._file(file, role.name) for file in role.files],
            "validate": list(role.validate),
            "services": role.services,
            "checks": [{"name": each.name, "command": each.command, "fix": each.fix} for each in role.checks],
        }


def _file(file: File, role: str) -> WantedFile:
    return {
        "key": file.key(role),
        "path": file.path,
        "kind": file.kind,
        "digest": file.digest,
        "mode": file.mode,
        "owner": file.owner,
        "group": file.group,
        "position": file.position,
        "actions": list(file.actions),
        "guard": file.guard,
        "keep": file.keep,
        "secret": file.secret,
    }
