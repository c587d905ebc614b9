"""The boot node's images: one folder each, named by content and never changed.

`current/NAME` is a link to the image that NAME stands for. An image appears, and leaves, by one rename.
"""

from __future__ import annotations

import hashlib
import json
import os
import re

from clustertool.node import entries
from clustertool.node.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOME = "/srv/clustertool/images"
FORMAT = 1
FILES = ("vmlinuz", "initrd", "root.squashfs")
MANIFEST = "manifest.json"
SPARE_BYTES = 512 << 20  # The boot node's own state and logs often share the disk.
_ID = re.compile(r"[0-9a-f]{12}")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")


def resolve(reference: str, home: str = HOME) -> str | None:
    """The ID that NAME or NAME@ID stands for, if that image is here."""
    name, is_pinned, image = reference.partition("@")
    if not _NAME.fullmatch(name):
        return None
    if is_pinned:
        found = manifest(image, home)
        return image if found and found["name"] == name else None
    try:
        image = os.path.basename(os.readlink(f"{home}/current/{name}"))
    except FileNotFoundError:
        return None
    return image if os.path.exists(f"{home}/{image}/{MANIFEST}") else None


def manifest(image: str, home: str = HOME) -> dict[str, Any] | None:
    path = f"{home}/{image}/{MANIFEST}"
    stored = entries.read(path) if _ID.fullmatch(image) else None
    if stored is None:
        return None
    try:
        found: dict[str, Any] = json.loads(stored.content)
    except ValueError:
        raise Failure(f"{path} is damaged; delete its folder") from None
    if found["format"] > FORMAT:
        raise Failure(f"{path} was written by a later clustertool")
    return found


def listing(home: str = HOME) -> list[dict[str, Any]]:
    """Every image's manifest, oldest first, each with whether it is `current`."""
    manifests = (manifest(image, home) for image in _names_in(home))
    found = [{**each, "current": resolve(each["name"], home) == each["id"]} for each in manifests if each]
    return sorted(found, key=lambda each: each["built"])


def begin(described: dict[str, Any], home: str = HOME) -> list[str]:
    """Returns the files to send. One that another image has, as the kernel often is, is shared with it."""
    incoming = f"{home}/.incoming"
    _discard(incoming)
    entries.make_parents(incoming)
    os.mkdir(incoming, 0o700)
    others = listing(home)
    missing = []
    for name in FILES:
        twins = [each["id"] for each in others if each["files"][name] == described["files"][name]]
        if twins and describe(f"{home}/{twins[-1]}/{name}") == described["files"][name]:
            os.link(f"{home}/{twins[-1]}/{name}", f"{incoming}/{name}")
        else:
            missing.append(name)
    needed = sum(described["files"][name]["size"] for name in missing)
    space = os.statvfs(home)
    if needed + SPARE_BYTES > (free := space.f_bavail * space.f_frsize):
        _discard(incoming)
        raise Failure(
            f"{home} has {free >> 20} MiB free, but the image needs {needed >> 20} MiB, and "
            f"{SPARE_BYTES >> 20} MiB must stay free; `clustertool image rm --unused` makes room"
        )
    return missing


def receive(name: str, piece: bytes, home: str = HOME) -> None:
    with open(f"{home}/.incoming/{name}", "ab") as file:
        file.write(piece)


def add(described: dict[str, Any], home: str = HOME) -> None:
    """Ends what `begin` began."""
    incoming = f"{home}/.incoming"
    for name in FILES:
        if describe(f"{incoming}/{name}") != described["files"][name]:
            _discard(incoming)
            raise Failure(f"{name} was damaged on its way to {home}")
        with open(f"{incoming}/{name}", "rb") as file:
            os.fchmod(file.fileno(), 0o444)
            os.fsync(file.fileno())
    text = json.dumps({"format": FORMAT, **described}, indent=1).encode()
    entries.replace({f"{incoming}/{MANIFEST}": _entry("file", text, 0o444)})
    if manifest(described["id"], home):
        _discard(incoming)
    else:
        os.chmod(incoming, 0o755)
        os.rename(incoming, f"{home}/{described['id']}")


def set_current(image: str, home: str = HOME) -> None:
    name = _require(image, home)["name"]
    entries.replace({f"{home}/current/{name}": _entry("link", f"../{image}".encode(), 0o777)})


def remove(image: str, home: str = HOME) -> None:
    name = _require(image, home)["name"]
    if resolve(name, home) == image:
        os.unlink(f"{home}/current/{name}")
    _discard(f"{home}/.leaving")
    os.rename(f"{home}/{image}", f"{home}/.leaving")
    _discard(f"{home}/.leaving")


def describe(path: str) -> dict[str, Any]:
    checksum = hashlib.sha256()
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            checksum.update(piece)
        return {"size": file.tell(), "sha256": checksum.hexdigest()}


def _require(image: str, home: str) -> dict[str, Any]:
    found = manifest(image, home)
    if found is None:
        raise Failure(f"there is no image {image} in {home}")
    return found


def _entry(kind: str, content: bytes, mode: int) -> entries.Entry:
    return entries.Entry(kind, content, mode, os.geteuid(), os.getegid())


def _names_in(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def _discard(folder: str) -> None:
    """Never descends, so it can't delete across a mount."""
    if os.path.isdir(folder):
        for name in os.listdir(folder):
            os.unlink(f"{folder}/{name}")
        os.rmdir(folder)
