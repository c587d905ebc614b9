"""A worker process's side of its pipes to the holder (see elsewhere.py)."""

from __future__ import annotations

import marshal
import sys
from typing import Any

from clustertool.fanout import wire

STDOUT, STDERR = 1, 2


def read_job() -> dict[str, Any]:
    job: dict[str, Any] = marshal.loads(sys.stdin.buffer.read())
    return job


def send(*message: object) -> None:
    sys.stdout.buffer.write(wire.encode(message))
    sys.stdout.buffer.flush()
