"""The lines of YYYYMMDD_aprundat: job;reserved nodes;start;end;login;command;used nodes."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from clustertool.errors import ClustertoolError, UsageError
from clustertool.usage import nodes
from clustertool.usage.files import Damage, numbered_lines, private_file
from clustertool.usage.records import Job, Launch, make_job

# Only the command is a user's text, so it may hold semicolons.
_LINE = re.compile(r"\s*([^;]+);([0-9,-]+);([0-9]{1,11});([0-9]{1,11});([^;]*);(.*);([0-9,-]+)\s*").fullmatch
_SHAPE = "job;reserved nodes;start;end;login;command;used nodes"
_SORT = ("sort", "--stable", "--field-separator=;", "--key=4,4n", "--buffer-size=16M")


@contextmanager
def writing(path: Path) -> Iterator[IO[str]]:
    """Lines come job by job, and `sort` puts them in order of release without holding them in memory."""
    with private_file(path) as file:
        environment = {**os.environ, "LC_ALL": "C"}
        with subprocess.Popen(
            _SORT, stdin=subprocess.PIPE, stdout=file, encoding="utf-8", env=environment
        ) as sort:
            assert sort.stdin
            yield sort.stdin
        if sort.returncode:
            raise ClustertoolError(f"{path}: sort failed")


def lines_of(job: Job, launches: Iterable[Launch]) -> str:
    head = f"{job.id};{job.nodes}"
    return "".join(
        [
            f"{head};{start};{end};{user};{command};{used}\n"
            for start, end, _, user, command, used, *_ in launches
        ]
    )


def read(path: Path, damage: Damage) -> list[Job]:
    """These lines don't bound the job, so it runs from its first launch to its last."""
    found: dict[tuple[str, str], list[Launch]] = {}
    damaged_before = damage.count
    for number, line in numbered_lines(path, damage):
        if line.isspace():
            continue
        try:
            fields = _LINE(line)
            if not fields:
                raise ValueError(f"not {_SHAPE}")
            job, reserved, start, end, user, command, used = fields.groups()
            nodes.count(reserved), nodes.count(used)
            if int(end) < int(start):
                raise ValueError("it ends before it starts")
        except ValueError as error:
            damage.add(path, number, str(error), line)
        else:
            found.setdefault((job, reserved), []).append(
                Launch(int(start), int(end), "", user, command, used)
            )
    if not found and damage.count > damaged_before:
        raise UsageError(f"{path} has no line of the form {_SHAPE}", "give what aprundat wrote, not a log")
    return [
        make_job(job, own[0].user, min(own).start, max(each.end for each in own), reserved, own)
        for (job, reserved), own in found.items()
    ]
