"""Compares a wanted file with the one that is there."""

from __future__ import annotations

import os

from clustertool.node import blocks, entries
from clustertool.node.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clustertool.node.wire import WantedFile


def number(name: str, database: str) -> int | None:
    """The ID of a user (`pwd`) or group (`grp`), or None if there is no such name yet."""
    if name == "root" or name.isdigit():
        return 0 if name == "root" else int(name)
    module = __import__(database)
    try:
        return int((module.getpwnam if database == "pwd" else module.getgrnam)(name)[2])
    except KeyError:
        return None


def _name(identifier: int, database: str) -> str:
    module = __import__(database)
    try:
        return str((module.getpwuid if database == "pwd" else module.getgrgid)(identifier)[0])
    except KeyError:
        return str(identifier)


def our_part(found: entries.Entry | None, kind: str, role: str, path: str) -> bytes | None:
    if found is None:
        return None
    return blocks.find(found.content, role, path) if kind == "block" else found.content


def compare(file: WantedFile, role: str, found: entries.Entry | None, moved: bool = False) -> str:
    """Says what has to change, or nothing."""
    kind, path = file["kind"], file["path"]
    if found is None:
        return "" if kind == "absent" else "create"
    if kind == "absent":
        if found.kind == "directory" and os.listdir(path):
            raise Failure(f"{path} should be absent, but it is a directory with something in it")
        return "delete"
    if found.kind != ("file" if kind == "block" else kind):
        if found.kind == "directory" or kind == "block":
            raise Failure(f"{path} should be a {'file' if kind == 'block' else kind}, but is a {found.kind}")
        return f"replace a {found.kind}"
    content = our_part(found, kind, role, path)
    changes = [] if content is not None and entries.digest(content) == file["digest"] else ["content"]
    if moved:
        changes.append(f"move to the {file['position']}")
    if kind in ("file", "directory"):
        if found.mode != file["mode"]:
            changes.append(f"mode {found.mode:04o} -> {file['mode']:04o}")
        if found.uid != number(file["owner"], "pwd"):
            changes.append(f"owner {_name(found.uid, 'pwd')} -> {file['owner']}")
        if found.gid != number(file["group"], "grp"):
            changes.append(f"group {_name(found.gid, 'grp')} -> {file['group']}")
    return ", ".join(changes)
