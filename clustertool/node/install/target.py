"""The new system's tree: mounted, filled from the image, and given what only an installed system has."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from clustertool.node import commands
from clustertool.node.failure import Failure
from clustertool.node.install.layout import EFI
from clustertool.node.install.table import Partition

INSTALLED = "var/lib/clustertool/installed.json"
_CLONE_NEWNS = 0x20000


def _mountable(made: list[Partition]) -> list[Partition]:
    """Parents first."""
    return sorted((each for each in made if each.wanted.place[0] == "/"), key=lambda each: each.wanted.place)


@contextlib.contextmanager
def mounted(made: list[Partition]) -> Iterator[Path]:
    """In a mount namespace of our own, so that nobody else sees the tree before its modes are right."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS):
        raise Failure(f"no mount namespace: {os.strerror(ctypes.get_errno())}")
    commands.require(["mount", "--make-rprivate", "/"], "mounts could not be made private")
    with contextlib.ExitStack() as stack:
        root = Path(tempfile.mkdtemp(prefix="install-", dir="/run"))
        stack.callback(root.rmdir)
        for each in _mountable(made):
            place = root / each.wanted.place[1:]
            place.mkdir(parents=True, exist_ok=True)
            if each.wanted.place != EFI:
                # With its options, since a misspelt one would otherwise stop the first boot.
                options = ",".join([*each.wanted.options, "rw", "exec"])
                mount = ["mount", "-t", each.wanted.type, "-o", options, each.device, str(place)]
                commands.require(mount, f"{each.wanted.place} could not be mounted")
                stack.callback(commands.require, ["umount", str(place)], f"{place} stayed mounted")
        yield root


def copy_image(image_root: str, root: Path) -> None:
    # --archive alone would drop file capabilities in silence if it could not copy them.
    argv = ["cp", "--archive", "--preserve=xattr", "--no-target-directory", image_root, str(root)]
    commands.require(argv, "the image could not be copied; is the partition large enough?")


def describe_system(root: Path, made: list[Partition], image: str) -> None:
    rows = ["# Written when the node was installed."]
    for each in (*_mountable(made), *(each for each in made if each.wanted.type == "swap")):
        place, kind, _, options = each.wanted
        order = 0 if kind in ("swap", "xfs") else 1 if place == "/" else 2
        place = "none" if kind == "swap" else place
        rows.append(f"PARTUUID={each.uuid} {place} {kind} {','.join(options) or 'defaults'} 0 {order}")
    (root / "etc/fstab").write_text("\n".join(rows) + "\n")
    (root / INSTALLED).parent.mkdir(parents=True, exist_ok=True)
    (root / INSTALLED).write_text(json.dumps({"format": 1, "image": image}))
    if (root / "etc/selinux/config").exists():
        (root / ".autorelabel").touch()
