#!/usr/bin/python3 -IS
"""Prints, as JSON, the paths in /opt/apps that each job on this node has open or in its environment."""

from __future__ import annotations

import json
import os
import pwd
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

APPS = "/opt/apps"
_TOPS = "|".join(map(re.escape, {APPS, os.path.realpath(APPS)}))
_IN_TEXT = re.compile(rf"(?:{_TOPS})(/[^\0\s:;,'\"]+)")
_TO_THE_END = re.compile(rf"(?:{_TOPS})(/[^\0\n]+?)(?: \(deleted\))?(?=[\0\n]|$)")
_ENDED = (FileNotFoundError, ProcessLookupError)


def read(path: Path) -> str:
    return os.fsdecode(path.read_bytes())


def job_of(process: Path) -> str | None:
    """A job's cgroup also holds its SSH sessions. Without cgroups, only the environment tells."""
    found = re.search(r"/job_(\d+)\b", read(process / "cgroup"))
    found = found or re.search(r"(?:^|\0)SLURM_JOB_ID=(\d+)", read(process / "environ"))
    return found[1] if found else None


def mentions(process: Path) -> Iterator[str]:
    for name in ("environ", "cmdline", "maps"):
        yield read(process / name)
    for link in (process / "cwd", *(process / "fd").iterdir()):
        with suppress(*_ENDED):
            yield os.readlink(link)


def user_of(process: Path) -> str:
    uid = int(read(process / "status").partition("\nUid:")[2].split()[0])
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def main() -> None:
    jobs: dict[str, dict[str, Any]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(*_ENDED):
            if job := job_of(process):
                text = "\0".join(mentions(process))
                if found := {*_IN_TEXT.findall(text), *_TO_THE_END.findall(text)}:
                    use = jobs.setdefault(job, {"user": user_of(process), "paths": set()})
                    use["paths"].update(os.path.normpath(APPS + path) for path in found)
    print(json.dumps({"format": 1, "jobs": jobs}, default=sorted))


if __name__ == "__main__":
    main()
