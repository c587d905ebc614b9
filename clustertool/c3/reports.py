"""Ways to print the nodes' output. Each follows it as it comes, in bounded memory."""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Callable

from clustertool.c3.job import Run
from clustertool.c3.session import Session
from clustertool.c3.spool import Output
from clustertool.fanout.each import together

_LONGEST_LINE = 1 << 15  # When nodes' lines are mixed, a longer one is broken.
_LINE_START = re.compile(rb"^(?=[^\n])", re.MULTILINE)


def node_banner(name: str) -> str:
    return f"--------- {name}---------"


async def copy(session: Session, output: Output) -> None:
    last = b"\n"
    while piece := await output.next():
        session.write(last := piece)
        await session.drain()
    if not last.endswith(b"\n"):
        session.write(b"\n")


async def banners(session: Session, runs: list[Run]) -> None:
    serial, head = session.arguments.name == "cexecs", "head" in session.arguments
    section = None
    for run in runs:
        target = run.target
        if target.section is not section:
            section = target.section
            stars = "*" * (24 if serial else 25)
            session.print(f"{stars} {target.cluster} {' ' * serial}{stars}")
        if not target.relays and not (serial and head):
            session.print(node_banner(target.cluster if head else target.name))
        await copy(session, run.stdout)


async def _prefixed(
    session: Session, output: Output, prefix: bytes, write: Callable[[bytes], None], whole_lines: bool
) -> None:
    pattern = prefix.replace(b"\\", b"\\\\")
    held, inside_line = b"", False
    while piece := await output.next():
        await session.drain()  # Before writing, or every node would add its piece to a full pipe.
        if whole_lines:
            piece, newline, held = (held + piece).rpartition(b"\n")
            piece += newline
            if len(held) > _LONGEST_LINE:
                piece, held = piece + held + b"\n", b""
        if inside_line:
            rest, newline, piece = piece.partition(b"\n")
            write(rest + newline)
            inside_line = not newline
        if piece:
            write(_LINE_START.sub(pattern, piece))
            inside_line = not piece.endswith(b"\n")
        del piece
    if held or inside_line:
        write((prefix + held if held else b"") + b"\n")


async def _piped_run(session: Session, run: Run, whole_lines: bool) -> None:
    target = run.target
    label = os.fsencode(f"{target.cluster} {target.name}:")
    await _prefixed(session, run.stdout, b"" if target.relays else label + b" ", session.write, whole_lines)
    silent = not run.stdout.size and run.outcome.status is not None
    if silent and not target.relays and "head" not in session.arguments:
        session.write(label + b"\n")


async def piped(session: Session, runs: list[Run]) -> None:
    for run in runs:
        await _piped_run(session, run, whole_lines=False)


async def streamed(session: Session, runs: list[Run]) -> None:
    await together(_piped_run(session, run, whole_lines=True) for run in runs)


async def plain(session: Session, runs: list[Run]) -> None:
    """Output as it is, and complaints under their node's name."""
    for run in runs:
        await copy(session, run.stdout)
        await _prefixed(session, run.stderr, os.fsencode(f"{run.target.name}: "), session.write_error, True)


async def as_json(session: Session, runs: list[Run]) -> None:
    session.write(b'{"nodes": [')
    for index, run in enumerate(runs):
        opening = json.dumps({"cluster": run.target.cluster, "node": run.target.name})
        session.write(f"{',' if index else ''}\n  {opening[:-1]}".encode())
        for key, output in (("stdout", run.stdout), ("stderr", run.stderr)):
            decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
            session.write(f', "{key}": "'.encode())
            while True:
                piece = await output.next()
                session.write(json.dumps(decoder.decode(piece, final=not piece))[1:-1].encode())
                await session.drain()
                if not piece:
                    break
            session.write(b'"')
        session.write(f", {json.dumps(run.outcome._asdict())[1:]}".encode())
    session.write(b"\n]}\n")
