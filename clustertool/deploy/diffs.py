"""Diffs of files, folded where nodes differ only in their own name and addresses."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from clustertool.model.cluster import Node

CONTEXT = 2


class Edit(NamedTuple):
    """Two texts, without the start and end that they share, but for some context."""

    old: tuple[str, ...]
    new: tuple[str, ...]

    @classmethod
    def between(cls, old: str, new: str) -> Edit:
        before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
        start = _shared(before, after)
        end = _shared(reversed(before[start:]), reversed(after[start:]))
        first, cut = max(start - CONTEXT, 0), max(end - CONTEXT, 0)
        return cls(tuple(before[first : len(before) - cut]), tuple(after[first : len(after) - cut]))

    def without(self, node: Node) -> Edit:
        """With placeholders for what is the node's own."""
        own = [(address, f"<{network} address>") for network, address in node.addresses.items()]
        texts = ["".join(self.old), "".join(self.new)]
        for value, placeholder in (*own, (node.name, "<node>")):
            texts = [text.replace(value, placeholder) for text in texts]
        return Edit(*(tuple(text.splitlines(keepends=True)) for text in texts))

    def lines(self) -> tuple[str, ...]:
        diff = list(difflib.unified_diff(self.old, self.new, n=CONTEXT))[3:]
        return tuple(
            "..." if line[0] == "@" else line[:-1] if line[-1] == "\n" else f"{line} (no newline)"
            for line in diff
        )


def _shared(one: Iterable[str], other: Iterable[str]) -> int:
    count = 0
    for count, (this, that) in enumerate(zip(one, other, strict=False), 1):
        if this != that:
            return count - 1
    return count


def fold_edits(texts: dict[tuple[str, str], list[Node]]) -> list[tuple[Edit, list[str]]]:
    """From the nodes of each (old, new) to the nodes of each edit, the most common first."""
    exact: dict[Edit, list[Node]] = {}
    for (old, new), nodes in texts.items():
        exact.setdefault(Edit.between(old, new), []).extend(nodes)
    folded = [(edit, [node.name for node in nodes]) for edit, nodes in exact.items() if len(nodes) > 1]
    alike: dict[Edit, list[tuple[Edit, str]]] = {}
    for edit, nodes in exact.items():
        if len(nodes) == 1:
            alike.setdefault(edit.without(nodes[0]), []).append((edit, nodes[0].name))
    for pattern, members in alike.items():
        folded.append((pattern if len(members) > 1 else members[0][0], [name for _, name in members]))
    return sorted(folded, key=lambda pair: -len(pair[1]))
