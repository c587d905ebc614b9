"""YAML as plain data with line numbers.

Every scalar stays text, since YAML 1.1 would turn 52:54:00:12:34:56 and 12:00:00 into integers and `no`
into false. The tree is built from the parser's events, so limits apply before anything is expanded.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from clustertool.model.problems import BadFileError, Place, Problems, quoted

MAX_DEPTH = 40
# Aliases may stand for this many values, and two more for each character of the file.
ALIAS_ALLOWANCE = 100_000
CHARACTERS_PER_VALUE = 64
MERGE_KEY = "<<"
BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

Step = str | int


class Unquoted(str):
    """Digits, true or false written without quotes: text, which free-form `vars` may give a type."""

    __slots__ = ()


@dataclass(frozen=True)
class Document:
    filename: str
    data: Any
    _lines: dict[int, Any]  # by a container's id: the line of each key or item

    def line(self, *path: Step) -> int:
        """The line of the deepest part of the path that exists. A list's item is named by index or value."""
        line, value = 1, self.data
        for step in path:
            if isinstance(value, list) and isinstance(step, str) and step in value:
                step = value.index(step)
            if not isinstance(value, dict | list):
                break
            try:
                line, value = self._lines[id(value)][step], value[step]  # type: ignore[index]
            except (LookupError, TypeError):
                break
        return line

    def place(self, *path: Step) -> Place:
        return Place(self.filename, self.line(*path))


def read_yaml(text: str, filename: str, problems: Problems | None = None) -> Document:
    """Faults that leave the rest readable, such as a repeated key, go to `problems` if that is given."""
    found = problems or Problems()
    reader = _Reader(text, filename, found)
    try:
        data = reader.read()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, filename, found) from None
    except yaml.reader.ReaderError as error:
        place = Place(filename, text.encode()[: error.position].count(b"\n") + 1)
        raise found.fatal(place, "the file holds a control character", "save it as plain UTF-8") from None
    if problems is None:
        found.raise_any()
    return Document(filename, data, reader.lines)


class _Anchor(NamedTuple):
    value: Any
    size: int
    height: int


class _Reader:
    def __init__(self, text: str, filename: str, problems: Problems) -> None:
        self.next_event: Any = yaml.CBaseLoader(text).get_event
        self.filename = filename
        self.problems = problems
        self.lines: dict[int, Any] = {}
        self.anchors: dict[str, _Anchor] = {}
        self.size = 0
        self.deepest = 0
        self.allowance = ALIAS_ALLOWANCE + 2 * len(text)

    def place(self, event: Any) -> Place:
        return Place(self.filename, event.start_mark.line + 1)

    def read(self) -> Any:
        self.next_event()
        if type(self.next_event()) is yaml.StreamEndEvent:
            return ""
        data = self.value(self.next_event(), 0)
        self.next_event()
        while type(start := self.next_event()) is not yaml.StreamEndEvent:
            if self.value(self.next_event(), 0):
                self.problems.add(self.place(start), "a second YAML document starts here", "remove the ---")
            self.next_event()
        return data

    def value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            message = f"the YAML tag {quoted(event.tag)} has no meaning here"
            self.problems.add(self.place(event), message, "put quotes around text that starts with !")
        if event.anchor is None:
            return self.content(event, depth)
        size, deepest, self.deepest = self.size, self.deepest, depth
        value = self.content(event, depth)
        self.anchors[event.anchor] = _Anchor(value, self.size - size, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return value

    def content(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.ScalarEvent:
            text = event.value
            self.size += 1 + len(text) // CHARACTERS_PER_VALUE
            is_literal = (text.removeprefix("-").isdigit() or text in BOOLEANS) and event.implicit[0]
            return Unquoted(text) if is_literal else text
        self.size += 1
        self.descend(event, depth + 1)
        return self.mapping(depth + 1) if type(event) is yaml.MappingStartEvent else self.sequence(depth + 1)

    def descend(self, event: Any, depth: int) -> None:
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_DEPTH:
                raise self.problems.fatal(self.place(event), _TOO_DEEP)

    def alias(self, event: Any, depth: int) -> Any:
        anchor = self.anchors.get(event.anchor)
        if anchor is None:
            hint = self.problems.suggest(
                event.anchor, self.anchors, "put quotes around text that starts with *"
            )
            raise self.problems.fatal(self.place(event), f"no anchor &{event.anchor} ends above this", hint)
        self.size += anchor.size
        if self.size > self.allowance:
            message = f"aliases expand the file to more than {self.allowance:,} values"
            raise self.problems.fatal(
                self.place(event), message, "use node ranges and group defaults instead"
            )
        self.descend(event, depth + anchor.height)
        return anchor.value

    def sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            lines.append(event.start_mark.line + 1)
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        lines = self.lines[id(entries)] = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key = self.value(event, depth)
            value = self.value(self.next_event(), depth)
            if not isinstance(key, str):
                hint = "put quotes around text that starts with { or ["
                self.problems.add(self.place(event), "a key must be text", hint)
            elif key in entries:
                message = f"{quoted(key)} is given twice, first at {Place(self.filename, lines[key])}"
                self.problems.add(self.place(event), message, "join the two, or remove one")
            else:
                entries[str(key)] = value
                lines[key] = event.start_mark.line + 1
        if MERGE_KEY in entries:
            self.merge(entries, lines)
        return entries

    def merge(self, entries: dict[str, Any], lines: dict[str, int]) -> None:
        sources, line = entries.pop(MERGE_KEY), lines.pop(MERGE_KEY)
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                self.problems.add(Place(self.filename, line), "<< merges only mappings", "write <<: *anchor")
                continue
            for key in source:
                if key not in entries:
                    entries[key], lines[key] = source[key], self.lines[id(source)][key]


def _syntax_error(error: yaml.MarkedYAMLError, text: str, filename: str, problems: Problems) -> BadFileError:
    lines = text.rstrip().split("\n")
    mark = error.problem_mark
    # A quote or bracket that is never closed is noticed later; the place to mend is where it opened.
    if error.context_mark and any(kind in (error.context or "") for kind in ("flow", "quoted", "simple key")):
        mark = error.context_mark
    number = min(mark.line + 1 if mark else 1, len(lines))
    if "nesting" in (error.problem or ""):  # libyaml's scanner reads ahead, and may meet its own limit first
        return problems.fatal(Place(filename, number), _TOO_DEEP)
    if "\t" in lines[number - 1]:
        hint = "indent with spaces, not tabs"
    elif odd := [index for index, line in enumerate(lines[:number], 1) if "\N{NO-BREAK SPACE}" in line]:
        hint = f"line {odd[-1]} holds a no-break space; replace it with a plain one"
    elif lines[number - 1].startswith("```"):
        hint = "remove the Markdown fences"
    else:
        hint = (
            "check indentation and brackets; quote text that starts with @ or holds ': ', or [ ] inside { }"
        )
    return problems.fatal(Place(filename, number), f"not valid YAML: {error.problem}", hint)
