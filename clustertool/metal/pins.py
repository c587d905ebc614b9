"""The file of pinned BMC certificates: a node and a SHA-256 fingerprint on each line."""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Mapping
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.model.cluster import Cluster
from clustertool.model.files import SiteFiles
from clustertool.node.entries import write_private

FILE_NAME = "bmc-pins.txt"
_HEADING = "# SHA-256 fingerprints of the BMCs' certificates. `clustertool power trust` rewrites this file.\n"


def pins_path(cluster: Cluster) -> Path:
    return cluster.home / FILE_NAME


def read_pins(cluster: Cluster) -> dict[str, str]:
    path = pins_path(cluster)
    return parse_pins(SiteFiles(path.parent).read(path.name), str(path)) if path.exists() else {}


def parse_pins(text: str, filename: str) -> dict[str, str]:
    pins: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        digits = "".join(words[1:]).replace(":", "").lower()
        if not re.fullmatch("[0-9a-f]{64}", digits):
            hint = "a fingerprint is 64 hexadecimal digits, with or without colons"
            raise UsageError(f"{filename}:{number}: expected a node and its SHA-256 fingerprint", hint)
        if pins.setdefault(words[0], digits) != digits:
            raise UsageError(f"{filename}:{number}: this node has another fingerprint above", "remove one")
    return pins


def add_pins(cluster: Cluster, pins: Mapping[str, str]) -> None:
    folder = os.open(cluster.home, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        lines = (f"{node} {pin}\n" for node, pin in sorted({**read_pins(cluster), **pins}.items()))
        path = pins_path(cluster).resolve()
        write_private(str(path), (_HEADING + "".join(lines)).encode())
        path.chmod(0o644)
    finally:
        os.close(folder)
