"""A plan as a report: identical changes folded under a node range, and no secret in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from clustertool.deploy.diffs import fold_edits
from clustertool.deploy.plan import Failure, Plan
from clustertool.model.cluster import Node
from clustertool.model.ranges import fold
from clustertool.node.wire import Difference
from clustertool.render.state import File

# Unless everything is asked for:
VARIANTS_SHOWN = 3
LINES_SHOWN = 60
NEW_FILES_SHOWN = 10
_MORE = "--full shows"


class Item(NamedTuple):
    kind: str
    subject: str
    summary: str
    guarded: bool
    lines: tuple[str, ...]


def summarise(plan: Plan, full: bool) -> dict[str, Any]:
    changes = []
    for role, items in _items_by_role(plan, full).items():
        by_nodes: dict[tuple[str, ...], list[Item]] = {}
        for item, names in items:
            by_nodes.setdefault(tuple(sorted(names)), []).append(item)
        is_ordinary = role in plan.roles and plan.roles[role].is_ordinary
        changes += [
            {
                "role": plan.redact(role),
                "nodes": fold(names),
                "outside_rollback": is_ordinary,
                "items": [_redacted(plan, item) for item in shared],
            }
            for names, shared in by_nodes.items()
        ]
    drifted = set(plan.drifted)
    return {
        "changes": changes,
        "changed": fold(drifted),
        "in_sync": fold(name for name in plan.observations if name not in drifted),
        "unknown": fold_failures(
            Failure(name, "", plan.redact(cause)) for name, cause in plan.unknown.items()
        ),
        "pending": fold_failures(Failure(name, "", stage) for name, stage in plan.pending.items()),
        "instance_images": plan.instance_images,
        "boot": {
            "images": plan.boot.images,
            **{key: fold(getattr(plan.boot, key)) for key in ("identities", "installs", "starts")},
        },
        "jobs": [job._asdict() for job in plan.jobs],
        "warnings": plan.warnings,
        "refusals": [{"message": each.message, "hint": each.hint} for each in plan.refusals],
    }


def fold_failures(failures: Iterable[Failure]) -> list[dict[str, str]]:
    alike: dict[tuple[str, str], dict[str, str]] = {}
    for node, role, cause in failures:
        alike.setdefault((role, cause.replace(node, "<node>")), {})[node] = cause
    return [
        {
            "nodes": fold(causes),
            "role": role,
            "cause": pattern if len(set(causes.values())) > 1 else min(causes.values()),
        }
        for (role, pattern), causes in alike.items()
    ]


def _redacted(plan: Plan, item: Item) -> dict[str, Any]:
    lines = plan.redact("\n".join(item.lines)).split("\n") if item.lines else []
    return {
        **item._asdict(),
        "subject": plan.redact(item.subject),
        "summary": plan.redact(item.summary),
        "lines": lines,
    }


def _items_by_role(plan: Plan, full: bool) -> dict[str, list[tuple[Item, list[str]]]]:
    found: dict[str, dict[Item, list[tuple[Node, Difference]]]] = {}
    for name, role, each in plan.differences():
        lines = tuple(each.get("lines", ()))
        item = Item(each["kind"], each["subject"], each.get("summary", ""), each.get("guard", False), lines)
        found.setdefault(role, {}).setdefault(item, []).append((plan.cluster.nodes[name], each))
    new_files = sum(item.summary == "create" for items in found.values() for item in items)
    differ = _Differ(plan, full, shows_new=full or new_files <= NEW_FILES_SHOWN)
    order = [
        *(role for role in found if role not in plan.roles),
        *(role for role in plan.roles if role in found),
    ]
    return {
        role: [
            variant for item, nodes in found[role].items() for variant in differ.variants(role, item, nodes)
        ]
        for role in order
    }


class _Differ:
    def __init__(self, plan: Plan, full: bool, shows_new: bool) -> None:
        self._plan = plan
        self._full = full
        self._shows_new = shows_new
        self._files = cache(lambda role: {file.key(role.name): file for file in role.files})
        self._text = cache(
            lambda file: None if b"\0" in file.content else file.content.decode(errors="replace")
        )

    def variants(
        self, role: str, item: Item, nodes: list[tuple[Node, Difference]]
    ) -> Iterator[tuple[Item, list[str]]]:
        key, item = item.subject, item._replace(subject=item.subject.removesuffix(f"#{role}"))
        has_diff = item.summary.startswith("content") or (item.summary == "create" and self._shows_new)
        if item.kind != "file" or not has_diff:
            yield item, [node.name for node, _ in nodes]
            return
        texts: dict[tuple[str, str], list[Node]] = {}
        withheld: dict[tuple[str, ...], list[str]] = {}
        for node, difference in nodes:
            file = self._file(node, role, key)
            old, new = self._plan.texts.get(difference.get("digest", "hidden")), self._text(file)
            if item.summary == "create" and not file.secret and (file.verbatim or not file.content):
                withheld.setdefault((), []).append(node.name)
            elif file.secret or not file.mode & 0o044 or "digest" not in difference:
                withheld.setdefault(("(secret or private, so not shown)",), []).append(node.name)
            elif old is None or new is None:
                withheld.setdefault(("(not text)",), []).append(node.name)
            else:
                ending = "\n" * (file.kind == "link")
                texts.setdefault((old and old + ending, new + ending), []).append(node)
        yield from ((item._replace(lines=lines), names) for lines, names in withheld.items())
        edits = fold_edits(texts)
        shown = len(edits) if self._full or len(edits) <= VARIANTS_SHOWN + 1 else 1
        yield from ((item._replace(lines=self._cut(edit.lines())), names) for edit, names in edits[:shown])
        if rest := [name for _, names in edits[shown:] for name in names]:
            yield item._replace(lines=(f"(in {len(edits) - shown} other ways, which {_MORE})",)), rest

    def _file(self, node: Node, role: str, key: str) -> File:
        state = next(each for each in self._plan.bundles[node.name] if each.name == role)
        file: File = self._files(state)[key]
        return file

    def _cut(self, lines: tuple[str, ...]) -> tuple[str, ...]:
        if self._full or len(lines) <= LINES_SHOWN:
            return lines
        return (*lines[:LINES_SHOWN], f"({len(lines) - LINES_SHOWN} more lines, which {_MORE})")
