"""Where a lab machine's simulated BMC listens on loopback, and its password."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from clustertool.node.entries import write_private

FORMAT = 1


class Login(NamedTuple):
    port: int
    password: str


def read_login(state: Path, node: str) -> Login | None:
    path = _path(state, node)
    if not path.exists():
        return None
    stored = json.loads(path.read_bytes())
    return Login(stored["port"], stored["password"]) if stored["format"] == FORMAT else None


def write_login(state: Path, node: str, login: Login) -> None:
    write_private(str(_path(state, node)), json.dumps({"format": FORMAT, **login._asdict()}).encode())


def _path(state: Path, node: str) -> Path:
    return state / "machines" / node / "bmc.json"
