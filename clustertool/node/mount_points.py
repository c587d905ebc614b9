"""What is mounted in a folder that is about to be deleted. Comparing devices would miss a bind mount."""

from __future__ import annotations

import os
import re
from pathlib import Path


def mount_point_in(folder: Path) -> str | None:
    """One that is the folder itself or lies below it."""
    real = os.path.realpath(folder)
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split()[4]))
        if f"{point}/".startswith(f"{real}/"):
            return point
    return None
