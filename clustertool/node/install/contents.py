"""Whether a disk holds anything that an install would destroy."""

from __future__ import annotations

import json
import os

from clustertool.node import commands
from clustertool.node.install.table import UNFINISHED

_SAMPLE_BYTES = 1 << 20
_SAMPLES = 16


def data_on(device: str) -> str:
    """What was found; empty for a blank disk, or one with only an install that was cut off."""
    status, listing = commands.run(["sfdisk", "--json", device], errors=False)
    table = {} if status else json.loads(listing)["partitiontable"]
    if any(each.get("uuid", "").lower() == UNFINISHED for each in table.get("partitions", ())):
        return ""
    wipefs = ["wipefs", "--no-act", "--noheadings", "--output", "TYPE", device]
    if signatures := commands.lines(commands.require(wipefs, f"{device} could not be read")):
        return " and ".join(dict.fromkeys(signatures))
    return "" if _is_erased(device) else "data of an unknown kind"


def _is_erased(device: str) -> bool:
    """Plain dm-crypt and some databases leave no signature. Erased flash may read as all ones."""
    with open(device, "rb") as disk:
        last = max(disk.seek(0, os.SEEK_END) - _SAMPLE_BYTES, 0)
        # The second MiB is where the first partition of a lost table began.
        for offset in (_SAMPLE_BYTES, *(last * step // _SAMPLES for step in range(_SAMPLES + 1))):
            disk.seek(offset)
            sample = disk.read(_SAMPLE_BYTES)
            if len(sample) not in (sample.count(0), sample.count(0xFF)):
                return False
    return True
