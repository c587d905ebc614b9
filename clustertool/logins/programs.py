"""Runs the programs that a broker depends on."""

from __future__ import annotations

import subprocess
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.node.commands import ENVIRONMENT


def output_of(*command: str | Path, what: str) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", env=ENVIRONMENT
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise ClustertoolError(f"{what} failed: {cause}")
    return done.stdout
