"""Node selections: names, ranges and @groups, joined left to right by `,` (or), `!` (but not) and `&`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from clustertool.model import ranges
from clustertool.model.problems import BadValueError, quoted, suggest

if TYPE_CHECKING:
    from clustertool.model.cluster import Cluster, Node

EVERY_NODE = "all"
_OPERATOR = re.compile(r"\[[^\[\]]*\]|([,!&])")


def select_nodes(cluster: Cluster, text: str | None) -> list[Node]:
    """The nodes in the file's order. None means all; a selection that comes to nothing is refused."""
    if text is None:
        return list(cluster.nodes.values())
    if not text.strip():
        raise BadValueError("the node selection is empty", "is a shell variable unset? @all is every node")
    names = select_names(cluster.nodes, cluster.groups, text)
    if not names:
        raise BadValueError(f"{quoted(text)} selects no node", "`clustertool show` lists nodes and groups")
    return [node for name, node in cluster.nodes.items() if name in names]


def select_names(nodes: Mapping[str, Node], groups: Mapping[str, Sequence[Node]], text: str) -> set[str]:
    selected: set[str] = set()
    for operator, term in _terms(text):
        names = _resolve(nodes, groups, term)
        if operator == ",":
            selected |= names
        elif operator == "!":
            selected -= names
        else:
            selected &= names
    return selected


def _terms(text: str) -> list[tuple[str, str]]:
    terms, operator, start = [], ",", 0
    for match in _OPERATOR.finditer(text):
        if match[1]:
            terms.append((operator, text[start : match.start()].strip()))
            operator, start = match[1], match.end()
    terms.append((operator, text[start:].strip()))
    if not all(term for _, term in terms):
        raise BadValueError(
            f"{quoted(text)} has an empty part", "write selections like @compute!nid[01-02],boot"
        )
    return terms


def _resolve(nodes: Mapping[str, Node], groups: Mapping[str, Sequence[Node]], term: str) -> set[str]:
    if term == f"@{EVERY_NODE}":
        return set(nodes)
    if term.startswith("@"):
        if term[1:] not in groups:
            choices = [f"@{group}" for group in (*groups, EVERY_NODE)]
            raise BadValueError(f"there is no group {quoted(term[1:])}", suggest(term, choices))
        return {node.name for node in groups[term[1:]]}
    names = set(ranges.expand(term))
    if unknown := [name for name in names if name not in nodes]:
        hint = (
            f"write @{term} for the group" if term in (*groups, EVERY_NODE) else suggest(min(unknown), nodes)
        )
        raise BadValueError(f"there is no node {quoted(ranges.fold(unknown))}", hint)
    return names
