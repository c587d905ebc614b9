"""The jails that deploy declared on this node."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from clustertool.errors import ClustertoolError
from clustertool.jails.paths import replace_file

FORMAT = 1
CONFIG = Path("/etc/clustertool/jails.json")
STATE = Path("/var/lib/clustertool/jails")
SHARE = Path("/usr/local/share/clustertool/jail")
SERVER = "/usr/local/libexec/clustertool/jail-server"
APPS = "/opt/apps"

# A jail's own IDs, root's first, are these on the node: above sssd's and systemd's ranges, below 2**31.
FIRST_ID = 2_100_000_000
IDS = 65_536


class Bind(NamedTuple):
    path: str
    source: str
    read_only: bool


class Declared(NamedTuple):
    name: str
    group: str
    binds: list[Bind]
    restricted: bool
    publishers: list[str]  # the groups whose members, if they may use the jail, may publish from it


class Settings(NamedTuple):
    jails: dict[str, Declared]
    has_slurm: bool


def load_settings() -> Settings:
    data = read_record(CONFIG)
    jails = {
        name: Declared(name, **{**fields, "binds": [Bind(**bind) for bind in fields["binds"]]})
        for name, fields in data["jails"].items()
    }
    return Settings(jails, data["has_slurm"])


def read_record(path: Path) -> dict[str, Any]:
    data: dict[str, Any] = json.loads(path.read_bytes())
    if data.pop("format") > FORMAT:
        raise ClustertoolError(f"{path} was written by a later clustertool", "deploy with that one")
    return data


def write_record(path: Path, data: dict[str, Any]) -> None:
    replace_file(path, json.dumps({"format": FORMAT, **data}).encode())
