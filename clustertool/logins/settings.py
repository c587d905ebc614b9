"""What a broker is told about itself and about its class of instances."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from clustertool.errors import ClustertoolError

FORMAT = 1
RUNTIME = Path("/run/clustertool-logins")  # root's alone, with a folder for each broker


class Volume(NamedTuple):
    path: str
    source: str  # on the host
    read_only: bool
    kubernetes: dict[str, Any]  # a volume source that takes the place of `source`


class Settings(NamedTuple):
    broker: str
    port: int
    audience: dict[str, list[str]] | None  # users and groups; None admits everyone
    sshd: dict[str, str]
    shells: list[str]  # beyond those of /etc/shells
    backend: str
    backend_settings: dict[str, Any]
    class_name: str
    image: str
    volumes: list[Volume]
    limit: dict[str, int]  # cpu in thousandths and memory in MiB; either may be missing
    request: dict[str, int]
    timeouts: dict[str, int | None]  # soft, hard and warning, in seconds
    tolerations: list[dict[str, str]]


def read_settings(path: Path) -> Settings:
    fields = json.loads(path.read_bytes())
    if fields.pop("format") > FORMAT:
        raise ClustertoolError(f"{path} was written by a later clustertool")
    return Settings(**{**fields, "volumes": [Volume(**each) for each in fields["volumes"]]})
