"""What cpush sends: the sources, listed once for all nodes, with rsync's rules for names and patterns."""

from __future__ import annotations

import functools
import grp
import marshal
import os
import pwd
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from clustertool.errors import ClustertoolError
from clustertool.node import trees
from clustertool.node.copying import BROKEN, LAST, MORE

if TYPE_CHECKING:
    from clustertool.node.trees import Entry

INLINE_BYTES = 1 << 15  # This little is sent unasked, which saves a round trip.
_CACHE_BYTES = 16 << 20
_WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "[^/]"}


def pattern_to_regex(pattern: str) -> bytes:
    """`/x` is anchored at the top, `x/` is only a folder, `*` stops at a slash and `**` does not."""
    tokens = re.findall(r"\*{2,}|\[[!^]?[^\]\\\[]+\]|.", pattern.strip("/"), re.DOTALL)
    # rsync gives these a meaning, and to misread one would let --delete remove what it should protect.
    if pattern[:2] in ("+ ", "- ") or any(re.fullmatch(r"[\\\[]|\*{3,}|\[[!^]\]", each) for each in tokens):
        raise ClustertoolError(
            f"cannot read the exclude pattern {pattern!r}",
            "use only *, **, ? and plain sets: [0-9] for [[:digit:]], [*] for \\*, dir/ for dir/***",
        )
    body = ""
    if pattern.startswith("**/") and tokens[2:]:  # It matches at the top too.
        tokens = tokens[2:]
    for token in tokens:
        if len(token) > 2:
            body += "(?!/)" + re.sub(r"^\[!", "[^", token)
        else:
            body += _WILDCARDS.get(token) or re.escape(token)
    start, end = "^" if pattern.startswith("/") else "(?:^|/)", "/" if pattern.endswith("/") else "(?<!/)/?"
    return os.fsencode(rf"{start}{body}{end}\Z")


def copies_contents(source: str) -> bool:
    return os.path.basename(source) in ("", ".", "..")


class Payload:
    def __init__(self, sources: Sequence[str], options: dict[str, Any]) -> None:
        self._options = options
        skip = trees.exclusion(options["exclude"])
        listed: dict[bytes, tuple[bytes, Entry]] = {}
        for source in sources:
            name = b"" if copies_contents(source) else os.fsencode(os.path.basename(source))
            for path, entry in trees.walk(os.fsencode(source), name, os.lstat(source), skip):
                listed.setdefault(entry[0], (path, entry))
        self._paths = [path for path, _ in listed.values()]
        self.entries = [entry for _, entry in listed.values()]
        self._into = len(sources) > 1 or any(stat.S_ISDIR(entry[1]) for entry in self.entries[:1])
        self._files = [index for index, entry in enumerate(self.entries) if stat.S_ISREG(entry[1])]
        self.size = self.size_of(self._files)
        self._cache: dict[int, bytes] = {}
        self._cached = 0
        self.request = functools.lru_cache(maxsize=2)(self._request)

    def size_of(self, indexes: Iterable[int]) -> int:
        return sum(self.entries[index][2] for index in indexes)

    def _request(self, target: str) -> bytes:
        contents = None
        if self.size <= INLINE_BYTES:
            pieces = [piece for index in self._files for piece in self._pieces(index, 2 * INLINE_BYTES)]
            if all(state == LAST for _, _, state in pieces):
                contents = {index: data for index, data, _ in pieces}
        owners = {ids: (_user(ids[0]), _group(ids[1])) for ids in {entry[5:] for entry in self.entries}}
        into = self._into or target.endswith("/")
        return marshal.dumps((os.fsencode(target), self.entries, into, owners, self._options, contents), 4)

    def batches(self, needed: Iterable[int], limit: int) -> Iterator[tuple[bytes, int]]:
        """The files' contents in messages of about `limit` bytes, each with how much content it holds."""
        batch, size = [], 0
        for index in needed:
            for piece in self._pieces(index, limit):
                batch.append(piece)
                size += len(piece[1])
                if size + 16 * len(batch) >= limit:
                    yield marshal.dumps(batch, 4), size
                    batch, size = [], 0
        if batch:
            yield marshal.dumps(batch, 4), size

    def _pieces(self, index: int, limit: int) -> Iterator[tuple[int, bytes, int]]:
        if index in self._cache:
            yield index, self._cache[index], LAST
            return
        _, _, size, mtime, *_ = self.entries[index]
        try:
            with open(os.open(self._paths[index], os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
                remaining = size
                while len(data := file.read(min(limit, remaining))) < remaining and data:
                    remaining -= len(data)
                    yield index, data, MORE
                now = os.fstat(file.fileno())
            if (now.st_size, now.st_mtime_ns) != (size, mtime):
                raise OSError(0, "it changed while it was being read")
        except OSError as error:
            yield (
                index,
                f"cannot send {self._paths[index].decode(errors='replace')}: {error.strerror}".encode(),
                BROKEN,
            )
            return
        if len(data) == size and self._cached < _CACHE_BYTES:
            self._cache[index] = data
            self._cached += size
        yield index, data, LAST


def _user(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return ""


def _group(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return ""
