"""Sets of nodes as their source writes them: 16-19,32 from ALPS, nid[00016-00019] from Slurm."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from clustertool.errors import UsageError
from clustertool.model import ranges

_CACHED = 4096
_ARE_NIDS = re.compile(r"[0-9,-]*").fullmatch
_NID = re.compile(r"(?:nid)?([0-9]{1,6})", re.IGNORECASE).fullmatch
_NIDS_BELOW = 1_000_000
_bits: dict[str, int] = {}


def _runs(text: str) -> list[range]:
    runs = []
    for part in text.split(",") if text else ():
        first, dash, last = part.partition("-")
        run = range(int(first), int(last if dash else first) + 1)
        if not run.start < run.stop <= _NIDS_BELOW:
            raise ValueError(f"{part} is no range of nodes")
        runs.append(run)
    return runs


@lru_cache(_CACHED)
def count(text: str) -> int:
    """Raises ValueError for a damaged list."""
    return sum(map(len, _runs(text))) if _ARE_NIDS(text) else ranges.count(text)


def names(text: str) -> list[str]:
    return [str(nid) for run in _runs(text) for nid in run] if _ARE_NIDS(text) else ranges.expand(text)


@lru_cache(_CACHED)
def mask(text: str) -> int:
    """A bit for each node, to compare sets from one source."""
    bits = 0
    if _ARE_NIDS(text):
        for run in _runs(text):
            bits |= (1 << run.stop) - (1 << run.start)
    else:
        for name in ranges.expand(text):
            bits |= 1 << _bits.setdefault(name, len(_bits))
    return bits


def nid(name: str) -> int | None:
    """Both 16 and nid00016 are ALPS's node 16."""
    found = _NID(name)
    return int(found[1]) if found else None


def holds(text: str, name: str) -> bool:
    if not _ARE_NIDS(text):
        return name in ranges.expand(text)
    number = nid(name)
    if number is None:
        raise UsageError(f"ALPS records know no node {name!r}", "give its nid, such as 16 or nid00016")
    return any(number in run for run in _runs(text))


def union(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    if len(distinct) == 1:
        return distinct[0]
    every = [name for text in distinct for name in names(text)]
    if not _ARE_NIDS("".join(distinct)):
        return ranges.fold(every)
    return ranges.fold(f"n{name}" for name in every).strip("n[]")
