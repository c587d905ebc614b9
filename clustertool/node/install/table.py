"""Frees a disk, partitions it and makes its file systems."""

from __future__ import annotations

import errno
import json
import os
import time
import uuid
from typing import Any, NamedTuple

from clustertool.node import commands
from clustertool.node.failure import Failure
from clustertool.node.install.layout import Wanted

# The root partition's UUID until the install is whole. The boot loader names the final one, so a disk
# with this UUID has never run and holds nobody's data.
UNFINISHED = "c1057e12-7001-4000-8000-0f1215bed000"
DEVICE_SECONDS = 30
_MKFS = {
    "ext4": ["mkfs.ext4", "-q", "-F", "-U", "{}"],
    "xfs": ["mkfs.xfs", "-q", "-f", "-m", "uuid={}"],
    "swap": ["mkswap", "-f", "-U", "{}"],
    "vfat": ["mkfs.vfat", "-F", "32"],
}
_STOP = {"raid": ["mdadm", "--stop"], "lvm": ["dmsetup", "remove"], "cryp": ["dmsetup", "remove"]}


class Partition(NamedTuple):
    wanted: Wanted
    number: int
    device: str
    uuid: str  # of the partition, and of its file system too unless that is FAT


def programs(layout: list[Wanted]) -> set[str]:
    return {"sfdisk", "wipefs", "partx", *(_MKFS[each.type][0] for each in layout if each.type)}


def release(device: str) -> None:
    """Stops the arrays and volumes that udev found on the disk, and refuses one that is in use."""
    listing = commands.require(["lsblk", "-Jp", "-o", "NAME,TYPE,MOUNTPOINT", device], "lsblk failed")
    layers = _top_down(json.loads(listing)["blockdevices"][0])
    for layer in layers:
        if layer["mountpoint"]:
            raise Failure(f"{device} is in use: {layer['name']} is mounted on {layer['mountpoint']}")
    for name, kind in {layer["name"]: layer["type"][:4] for layer in layers}.items():
        if kind in _STOP:
            commands.require([*_STOP[kind], name], f"{name}, which is on {device}, could not be stopped")
    try:
        os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
    except OSError as error:
        raise (Failure(f"{device} is in use") if error.errno == errno.EBUSY else error) from None


def _top_down(layer: dict[str, Any]) -> list[dict[str, Any]]:
    return [*(above for child in layer.get("children", ()) for above in _top_down(child)), layer]


def write(device: str, layout: list[Wanted]) -> list[Partition]:
    prefix = device + "p" * device[-1].isdigit()
    made = [
        Partition(each, number, f"{prefix}{number}", str(uuid.uuid4()))
        for number, each in enumerate(layout, 1)
    ]
    script = ["label: gpt"]
    for each in made:
        size = f"size={each.wanted.mib}MiB, " if each.wanted.mib else ""
        name = UNFINISHED if each.wanted.place == "/" else each.uuid
        script.append(f"{size}type={each.wanted.gpt_type}, uuid={name}")
    sfdisk = 'printf "%s\\n" "$2" | sfdisk --quiet --lock=yes --wipe=always --wipe-partitions=always "$1"'
    commands.require(["sh", "-c", sfdisk, "sh", device, "\n".join(script)], f"{device} was not partitioned")
    commands.require(["partx", "--update", device], f"the kernel did not take the new table of {device}")
    _await([each.device for each in made])
    return made


def _await(devices: list[str]) -> None:
    """udev has the kernel read the table again, during which the partitions are gone."""
    commands.run(commands.shell("udevadm settle"))
    deadline = time.monotonic() + DEVICE_SECONDS
    while missing := [device for device in devices if not os.path.exists(device)]:
        if time.monotonic() > deadline:
            raise Failure(f"{missing[0]} did not appear")
        time.sleep(0.1)


def make_file_systems(made: list[Partition]) -> None:
    for each in made:
        if each.wanted.type:
            argv = [word.format(each.uuid) for word in _MKFS[each.wanted.type]]
            commands.require([*argv, each.device], f"{argv[0]} failed for {each.wanted.place}")


def commit(device: str, root: Partition) -> None:
    """The one write that makes the install count."""
    os.sync()
    argv = ["sfdisk", "--quiet", "--lock=yes", "--no-reread", "--no-tell-kernel", "--part-uuid", device]
    commands.require([*argv, str(root.number), root.uuid], f"the table of {device} was not finished")
    os.sync()
