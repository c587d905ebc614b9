"""What the steps of loading share: the document, the files beside it, and the faults found so far."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from clustertool.model.document import Document, Step
from clustertool.model.files import SiteFiles
from clustertool.model.problems import Problems, quoted

KeyPath = tuple[Step, ...]


@dataclass
class Source:
    document: Document
    files: SiteFiles
    problems: Problems
    # Parts already reported and left out, so that later checks don't report their absence as well.
    dropped: set[KeyPath] = field(default_factory=set)
    damaged: set[KeyPath] = field(default_factory=set)  # those, and all that contain one
    _has_lost_nodes: bool = False

    def error(self, path: KeyPath, message: str, hint: str = "") -> None:
        self.problems.add(self.document.place(*path), message, hint)

    def drop(self, path: KeyPath) -> None:
        self.dropped.add(path)
        if path[0] == "nodes" and path[2:3] in ((), ("groups",)) and len(path) <= 3:
            self._has_lost_nodes = True
        self.damaged.update(path[:length] for length in range(1, len(path) + 1))

    def is_dropped(self, *path: Step) -> bool:
        return any(path[:length] in self.dropped for length in range(1, len(path) + 1))

    def has_lost_nodes(self) -> bool:
        """Whether an entry or its groups were dropped, so that what refers to nodes can't be judged."""
        return self._has_lost_nodes

    def check_reference(
        self, path: KeyPath, kind: str, name: str, known: Collection[str], section: KeyPath
    ) -> bool:
        """Whether `name` is among those that `section` declares; if not, that is an error at `path`."""
        if name in known:
            return True
        if not self.is_dropped(*section, name):
            hint = self.problems.suggest(name, known, f"declare it under {'.'.join(map(str, section))}")
            self.error(path, f"there is no {kind} {quoted(name)}", hint)
        return False
