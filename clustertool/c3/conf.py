"""Reads c3.conf."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from clustertool.errors import ClustertoolError
from clustertool.model.ranges import MAX_NODES

MAX_BYTES = 16 << 20
_NAME = r"\w[\w.-]{0,254}"
_OPENING = re.compile(r"cluster\s+([\w-]+)\s*(\{)?", re.ASCII | re.IGNORECASE)
_HEAD = re.compile(rf"(?:({_NAME})?\s*:\s*)?({_NAME})", re.ASCII)
_NODE = re.compile(rf"(dead\s+)?({_NAME})(?:\s*\[\s*(\d{{1,18}})\s*-\s*(\d{{1,18}})\s*\])?", re.ASCII)
_EXCLUDE = re.compile(
    r"exclude(?:\s+(\d{1,18})|\s*\[\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?\])", re.IGNORECASE
)


@dataclass
class C3Cluster:
    name: str
    external: str | None = None  # None in an indirect cluster
    internal: str = ""
    nodes: list[str] = field(default_factory=list)
    offline: set[int] = field(default_factory=set)  # positions
    warnings: list[str] = field(default_factory=list)


def parse_conf(text: str, filename: str) -> dict[str, C3Cluster]:
    reader = _Reader()
    number = 1
    try:
        for number, line in enumerate(text.splitlines(), 1):
            if line := line.partition("#")[0].strip():
                reader.read(line, f"{filename}:{number}")
        if reader.current:
            raise ValueError(f"cluster {reader.current.name} has no closing }}")
        if not reader.clusters:
            raise ValueError("there is no `cluster NAME {` block")
    except ValueError as error:
        raise ClustertoolError(f"{filename}:{number}: {error}") from None
    return reader.clusters


class _Reader:
    def __init__(self) -> None:
        self.clusters: dict[str, C3Cluster] = {}
        self.current: C3Cluster | None = None
        self._awaits_brace = False
        self._numbers: range | None = None  # of the range just read
        self._total = 0
        self._place = ""
        self._dead: dict[str, str] = {}  # in the current cluster, each with its place

    def read(self, line: str, place: str) -> None:
        self._place = place
        if not self.current:
            self._open(line)
        elif self._awaits_brace:
            if line != "{":
                raise ValueError(f"expected {{ after cluster {self.current.name}")
            self._awaits_brace = False
        elif line.endswith("}"):
            if line != "}":
                self._entry(self.current, line[:-1].strip())
            if not self.current.internal:
                raise ValueError(f"cluster {self.current.name} has no head node")
            self._check_dead(self.current)
            self.current = self._numbers = None
        else:
            self._entry(self.current, line)

    def _check_dead(self, cluster: C3Cluster) -> None:
        for position, name in enumerate(cluster.nodes):
            if name in self._dead and position not in cluster.offline:
                cluster.warnings.append(
                    f"{self._dead.pop(name)}: {name} stays online, as another line lists it; "
                    "use `exclude` after its range"
                )
        self._dead.clear()

    def _open(self, line: str) -> None:
        if found := _OPENING.fullmatch(line):
            if found[1] in self.clusters:
                raise ValueError(f"cluster {found[1]} is defined twice")
            self.current = self.clusters[found[1]] = C3Cluster(found[1])
            self._awaits_brace = not found[2]
        elif "{" in line:  # Other stray words are ignored, as in C3.
            raise ValueError(f"expected `cluster NAME {{` alone on its line, not {line[:60]!r}")

    def _entry(self, cluster: C3Cluster, line: str) -> None:
        if not cluster.internal:
            if not (head := _HEAD.fullmatch(line)):
                raise ValueError(
                    f"expected the head node (NAME, EXTERNAL:INTERNAL or :NAME), not {line[:60]!r}"
                )
            cluster.external, cluster.internal = head[1] if ":" in line else head[2], head[2]
        elif cluster.external is None:
            raise ValueError(f"{cluster.name} is an indirect cluster, so it lists no nodes")
        elif excluded := _EXCLUDE.fullmatch(line):
            self._exclude(
                cluster, int(excluded[1] or excluded[2]), int(excluded[1] or excluded[3] or excluded[2])
            )
        elif node := _NODE.fullmatch(line):
            self._add(cluster, bool(node[1]), node[2], node[3], node[4])
        else:
            raise ValueError(f"expected NAME, NAME[M-N], `exclude N` or `dead NAME`, not {line[:60]!r}")

    def _add(self, cluster: C3Cluster, dead: bool, name: str, first: str | None, last: str) -> None:
        self._numbers = None if first is None else _numbers(int(first), int(last))
        if dead and self._numbers:
            raise ValueError("`dead` takes one node; use `exclude` after a range")
        self._total += len(self._numbers or [name])
        if self._total > MAX_NODES:
            raise ValueError(f"more than {MAX_NODES:,} nodes")
        if dead:
            self._dead[name] = self._place
            cluster.offline.add(len(cluster.nodes))
        if first and self._numbers:
            cluster.nodes += [name + str(number).zfill(len(first)) for number in self._numbers]
        else:
            cluster.nodes.append(name)

    def _exclude(self, cluster: C3Cluster, first: int, last: int) -> None:
        if not self._numbers:
            raise ValueError("`exclude` must come directly after a range")
        wanted, numbers = _numbers(first, last), self._numbers
        shift = len(cluster.nodes) - numbers.stop
        positions = range(max(wanted.start, numbers.start) + shift, min(wanted.stop, numbers.stop) + shift)
        cluster.offline.update(positions)
        if not positions:
            cluster.warnings.append(
                f"{self._place}: this `exclude` matches nothing in the range {numbers[0]}-{numbers[-1]}"
            )


def _numbers(first: int, last: int) -> range:
    if first > last:
        raise ValueError(f"the range {first}-{last} runs backwards")
    return range(first, last + 1)
