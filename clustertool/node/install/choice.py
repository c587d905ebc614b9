"""Finds the one disk that the `disk` key describes. It stands alone, as kickstart files carry it whole."""

from __future__ import annotations

import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
import time
from typing import Any, NamedTuple

# A disk that a slow controller has yet to show would make the other one look like the only one.
QUIET_SECONDS = 3
FIRST_DISK_SECONDS = 60
_COLUMNS = "NAME,TYPE,SIZE,SERIAL,WWN,MODEL,TRAN,ROTA,RM,RO"
_ELSEWHERE = ("usb", "fc", "fcoe", "iscsi")
_NUMBERED_AS_FOUND = re.compile(r"/dev/(sd|nvme|mmcblk)")


class NoChoice(Exception):
    pass


class Disk(NamedTuple):
    device: str
    mib: int
    serial: str = ""
    wwn: str = ""
    model: str = ""
    transport: str = ""
    rotational: bool = False
    removable: bool = False

    def __str__(self) -> str:
        facts = [
            f"{self.mib / 1024:.1f}G",
            self.transport,
            self.model,
            self.serial and f"serial {self.serial}",
        ]
        return f"{self.device} ({', '.join(filter(None, facts))})"


def list_disks() -> list[Disk]:
    listing = subprocess.check_output(["lsblk", "--json", "--bytes", "--nodeps", "--paths", "-o", _COLUMNS])
    return [
        _disk(row)
        for row in json.loads(listing or b"{}").get("blockdevices", ())
        if row["type"] == "disk" and row["size"] and not row["ro"] and not re.match("/dev/z?ram", row["name"])
    ]


def _disk(row: dict[str, Any]) -> Disk:
    serial, wwn, model, transport = ((row[key] or "").strip() for key in ("serial", "wwn", "model", "tran"))
    # Before util-linux 2.39, lsblk knows no transport for virtio.
    transport = transport or "virtio" * row["name"].startswith("/dev/vd")
    return Disk(row["name"], row["size"] >> 20, serial, wwn, model, transport, row["rota"], row["rm"])


def settled_disks(criteria: dict[str, Any]) -> list[Disk]:
    """Waits for a disk that fits, and then until no more appear."""
    deadline, earlier = time.monotonic() + FIRST_DISK_SECONDS, None
    while True:
        if shutil.which("udevadm"):
            subprocess.call(["udevadm", "settle"])
        disks = list_disks()
        if disks == earlier and (fitting(disks, criteria) or time.monotonic() > deadline):
            return disks
        earlier = disks
        time.sleep(QUIET_SECONDS)


def fitting(disks: list[Disk], criteria: dict[str, Any]) -> list[Disk]:
    # A stick, a card or a SAN's volume is taken only if it is asked for.
    is_asked_for = criteria.keys() & {"path", "serial", "wwn", "transport"}
    return [
        disk
        for disk in disks
        if (is_asked_for or not _is_elsewhere(disk))
        and all(_fits(disk, key, value) for key, value in criteria.items())
    ]


def _is_elsewhere(disk: Disk) -> bool:
    return disk.removable or disk.transport in _ELSEWHERE


def _fits(disk: Disk, key: str, value: Any) -> bool:
    if key == "path":
        return bool(os.path.realpath(value) == disk.device)
    if key in ("min_size", "max_size"):
        return bool(disk.mib >= value if key == "min_size" else disk.mib <= value)
    if key == "model":
        # udev writes a model's spaces as underscores, and the kernel doesn't.
        return fnmatch.fnmatchcase(*(text.lower().replace("_", " ") for text in (disk.model, value)))
    if key in ("serial", "wwn"):
        return bool(getattr(disk, key).lower().removeprefix("0x") == value.lower().removeprefix("0x"))
    return bool(getattr(disk, key) == value)


def choose(disks: list[Disk], criteria: dict[str, Any]) -> Disk:
    found = fitting(disks, criteria)
    if not found:
        raise NoChoice(f"no disk fits {describe(criteria)}; the node has {_listed(disks) or 'none'}")
    if found[1:]:
        hint = "say which with `disk:` path, serial, model or size"
        raise NoChoice(f"{len(found)} disks fit {describe(criteria)}: {_listed(found)}; {hint}")
    kind = _NUMBERED_AS_FOUND.match(criteria.get("path", ""))
    if kind:
        others = {key: value for key, value in criteria.items() if key != "path"}
        # A SAN's volumes change places among themselves too.
        alike = fitting(disks, {**others, "transport": found[0].transport}) if _is_elsewhere(found[0]) else []
        rivals = [disk for disk in (*fitting(disks, others), *alike) if disk.device.startswith(kind[0])]
        if any(disk != found[0] for disk in rivals):
            raise NoChoice(
                f"{criteria['path']} may be another disk at each boot, among {_listed(rivals)}; "
                "use a link in /dev/disk/by-path, a serial, a model or a size"
            )
    return found[0]


def describe(criteria: dict[str, Any]) -> str:
    words = [f"{key} {value}{'M' * key.endswith('_size')}" for key, value in criteria.items()]
    return ", ".join(words) or "the default, the only fixed disk"


def _listed(disks: list[Disk]) -> str:
    return " and ".join(map(str, disks))


if __name__ == "__main__":  # in a kickstart file
    wanted = json.loads(sys.argv[1])
    try:
        print(f"ignoredisk --only-use={os.path.basename(choose(settled_disks(wanted), wanted).device)}")
    except NoChoice as refusal:
        sys.exit(str(refusal))
