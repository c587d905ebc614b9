"""C3's command line: options, then machine definitions, then operands.

C3 joins its arguments and splits them again, so `cexec ':0-3 uptime'` works. So it does here, but
a file's name is always one whole argument, spaces and all.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from clustertool.c3.flags import BY_SPELLING
from clustertool.errors import ClustertoolError

_RUN = r"\d{1,9}(?:\s*-\s*\d{1,9})?"
_DEFINITION = re.compile(rf"(?:([\w.-]+)@)?([\w-]*):(?:\s*({_RUN}(?:\s*,\s*{_RUN})*))?(?=\s|$)", re.ASCII)
_BAD_DEFINITION = re.compile(r"(?:[\w.-]+@)?[\w-]*:[\d,-]+(?=\s|$)|:\S+|[,-](?=\s|$)", re.ASCII)
_WORD = re.compile(r"\S*")
_RIVALS = (
    ("blind", "exclude"),
    ("list", "pushlist"),
    ("nodes", "all"),
    ("nodes", "head"),
    ("gateways", "via", "head"),
    ("gateways", "module"),
    ("fold", "diff", "stream", "json"),
    ("fold", "diff", "pipe"),
)


class Definition(NamedTuple):
    user: str | None
    cluster: str | None
    positions: list[range] | None


class Arguments:
    def __init__(self, name: str, words: Sequence[str]) -> None:
        self.name = name
        self.definitions: list[Definition] = []
        self.options: dict[str, list[str]] = {}
        self.spelt: dict[str, str] = {}
        self._words = list(words)
        self._split_apart = False
        literal = False
        while self._words:
            if literal := self._first_word() == "--":
                self._consume(2)
                break
            if not (self._take_option() or self._take_definition()):
                break
        self.operands = self._words
        if name not in ("cexec", "cexecs"):
            self._check_operands(literal)
        for rivals in _RIVALS:
            given = [self.spelt[key] for key in rivals if key in self.options]
            if len(given) > 1:
                raise ClustertoolError(f"{given[0]} and {given[1]} cannot be used together")
        if "nodes" in self and self.definitions:
            raise ClustertoolError("-w and a machine definition cannot be used together")

    def __contains__(self, key: str) -> bool:
        return key in self.options

    def value(self, key: str) -> str | None:
        return self.options[key][-1] if key in self.options else None

    def number(self, key: str) -> float | None:
        text = self.value(key)
        if text is None:
            return None
        try:
            number = int(text) if key == "fanout" else float(text)
        except ValueError:
            number = 0
        if not 0 < number < math.inf:
            raise ClustertoolError(f"{self.spelt[key]} needs a number above 0, not {text!r}")
        return number

    def _check_operands(self, literal: bool) -> None:
        """A misread operand would change what is acted on, or where."""
        if self._split_apart and self.name != "cnum":
            raise ClustertoolError(
                f"one argument holds both {self.operands[0]!r} and an option or machine definition",
                "give them separately, or put -- before a name that only looks so",
            )
        for word in () if literal else self.operands:
            # cshutdown's message may hold `note:` or `5:30`.
            is_definition = _DEFINITION.fullmatch(word) and (self.name != "cshutdown" or word[0] == ":")
            if is_definition or word.partition("=")[0] in BY_SPELLING[self.name]:
                raise ClustertoolError(
                    f"{word} must come before {self.operands[0]!r}",
                    "if it is meant as a name, put -- before the operands",
                )

    def _consume(self, length: int) -> None:
        """Drops this much of the joined words."""
        while self._words and length >= len(self._words[0]):
            length -= len(self._words.pop(0)) + 1
        self._split_apart = False
        if length > 0:
            rest = self._words.pop(0)[length:].lstrip()
            self._split_apart = bool(rest)
            self._words[:0] = [rest] if rest else []

    def _first_word(self) -> str:
        return _WORD.findall(self._words[0])[0] or self._words[0]

    def _take_option(self) -> bool:
        word = self._first_word()
        if len(word) < 2 or not word.startswith("-"):
            return False
        spelling, equals, _ = word.partition("=")
        flag = BY_SPELLING[self.name].get(spelling)
        if not flag or (equals and not flag.value):
            raise ClustertoolError(f"option {word} is not valid", f"see {self.name} --help")
        if flag.value and flag.key in self.options and flag.key not in ("exclude", "nodes"):
            raise ClustertoolError(f"{spelling} may be given only once")
        value = ""
        if equals:
            value = (word if self._split_apart else self._words[0])[len(spelling) + 1 :]
            self._consume(len(spelling) + 1 + len(value))
        else:
            self._consume(len(word))
            if flag.value and not self._words:
                raise ClustertoolError(f"{spelling} needs a value: {flag.value}")
            if flag.value:
                value = self._first_word() if self._split_apart else self._words[0]
                self._consume(len(value))
        if flag.value and not value.strip():
            raise ClustertoolError(f"{spelling} was given an empty value", "is a shell variable unset?")
        self.options.setdefault(flag.key, []).append(value)
        self.spelt[flag.key] = spelling
        return True

    def _take_definition(self) -> bool:
        text = " ".join(self._words)
        found = _DEFINITION.match(text)
        wrong = _BAD_DEFINITION.match(text[found.end() :].lstrip() if found else text)
        if wrong and (not found or wrong[0] in ",-"):
            raise ClustertoolError(f"cannot read the positions at {wrong[0]!r}", "write them like :0-3,5")
        if not found:
            return False
        if self.definitions and not found[2]:
            raise ClustertoolError(f"only the first definition may leave out its cluster, not {found[0]!r}")
        positions = [_positions(run) for run in found[3].split(",")] if found[3] else None
        self.definitions.append(Definition(found[1], found[2] or None, positions))
        self._consume(found.end())
        return True


def _positions(run: str) -> range:
    ends = [int(end) for end in run.split("-")]
    if ends[0] > ends[-1]:
        raise ClustertoolError(f"the positions {ends[0]}-{ends[-1]} run backwards")
    return range(ends[0], ends[-1] + 1)
