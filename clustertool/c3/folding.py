"""Reports that compare the nodes' output."""

from __future__ import annotations

import asyncio
import difflib
import hashlib
import os

from clustertool.c3.job import Run
from clustertool.c3.reports import copy, node_banner
from clustertool.c3.session import Session
from clustertool.model.ranges import fold

DIFF_BYTES = 1 << 20


async def _alike(runs: list[Run]) -> list[list[Run]]:
    """The nodes that answered, grouped by their output; the largest group first."""
    groups: dict[bytes, list[Run]] = {}
    for run in (run for run in runs if not run.target.relays):
        await run.stdout.until_ended()
        digest = hashlib.sha256()
        for index, piece in enumerate(run.stdout.peek(), 1):
            digest.update(piece)
            if index % 64 == 0:
                await asyncio.sleep(0)
        if run.outcome.status is not None or run.stdout.size:
            groups.setdefault(digest.digest(), []).append(run)
    return sorted(groups.values(), key=len, reverse=True)


def _label(group: list[Run]) -> str:
    return f"{fold(run.target.name for run in group)} ({len(group)})"


async def _copy_relayed(session: Session, runs: list[Run]) -> None:
    """A remote cluster's head has compared its own nodes."""
    for run in runs:
        if run.target.relays:
            await copy(session, run.stdout)


async def folded(session: Session, runs: list[Run]) -> None:
    for group in await _alike(runs):
        session.print(node_banner(_label(group)))
        await copy(session, group[0].stdout)
    await _copy_relayed(session, runs)


async def differences(session: Session, runs: list[Run]) -> None:
    groups = await _alike(runs)
    if len(groups) == 1:
        session.print(f"{_label(groups[0])}: no differences")
    for group in groups[1:]:
        labels = [_label(groups[0]), _label(group)]
        outputs = [groups[0][0].stdout, group[0].stdout]
        if max(output.size for output in outputs) > DIFF_BYTES:
            session.print(f"{labels[1]} differs from {labels[0]}; over {DIFF_BYTES >> 20} MB is not compared")
            continue
        old, new = (b"".join(output.peek()).splitlines(keepends=True) for output in outputs)
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, *map(os.fsencode, labels))  # type: ignore[arg-type]
        for line in await asyncio.to_thread(list, lines):
            session.write(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of output\n")
        await session.drain()
    await _copy_relayed(session, runs)
