"""The cluster's history and records, on the node that keeps them."""

from __future__ import annotations

import os

from clustertool.node import codec, entries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOME = "/var/lib/clustertool/cluster"


def _load(name: str) -> Any:
    entry = entries.read(f"{HOME}/{name}")
    return entry and codec.loads(entry.content)


def read(last: int | None) -> dict[str, Any]:
    """The records, and the `last` deploys or all of them, oldest first."""
    folder = f"{HOME}/deploys"
    names = sorted(name for name in os.listdir(folder) if name[0] != ".") if os.path.isdir(folder) else []
    deploys = [_load(f"deploys/{name}") for name in (names[-last:] if last else names)]
    return {"records": _load("records.json"), "deploys": deploys}


def read_inputs(name: str) -> str:
    with open(f"{HOME}/inputs/{name}.tar.gz", "rb") as file:
        return file.read().hex()


def write(files: dict[str, bytes]) -> None:
    """In order, so that a deploy is never listed before its inputs are safe."""
    for name, content in files.items():
        entries.write_private(f"{HOME}/{name}", content)
