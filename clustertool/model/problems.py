"""Faults in the user's files, collected so that all are reported at once."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from clustertool.errors import UsageError

# Comparing spellings is slow, so a file with thousands of faults gets suggestions for the first ones only.
COMPARISONS_PER_REPORT = 20_000
MOST_CHOICES_LISTED = 12
LONGEST_QUOTE = 70


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Problem(NamedTuple):
    place: Place
    message: str
    hint: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" + (f"\n  hint: {self.hint}" if self.hint else "")


class BadValueError(UsageError, ValueError):
    """A value is wrong; whoever catches this knows where it stands."""


class BadFileError(UsageError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.place)
        super().__init__("\n".join(map(str, self.problems)))


class Problems:
    def __init__(self) -> None:
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self._comparisons = 0

    def add(self, place: Place, message: str, hint: str = "") -> None:
        self.errors.append(Problem(place, message, hint))

    def warn(self, place: Place, message: str, hint: str = "") -> None:
        self.warnings.append(Problem(place, message, hint))

    def fatal(self, place: Place, message: str, hint: str = "") -> BadFileError:
        """The error to raise for a fault that ends the reading, with all found before it."""
        self.add(place, message, hint)
        return BadFileError(self.errors)

    def raise_any(self) -> None:
        if self.errors:
            raise BadFileError(self.errors)

    def suggest(self, word: str, choices: Collection[str], otherwise: str = "") -> str:
        self._comparisons += len(choices)
        return suggest(word, choices, otherwise) if self._comparisons <= COMPARISONS_PER_REPORT else otherwise


def closest(word: str, choices: Collection[str]) -> str | None:
    import difflib

    if len(choices) > COMPARISONS_PER_REPORT:
        return None
    spellings = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower()[:LONGEST_QUOTE], spellings, n=1, cutoff=0.65)
    return spellings[close[0]] if close else None


def suggest(word: str, choices: Collection[str], otherwise: str = "") -> str:
    """A hint for a word that is not among the choices."""
    if meant := closest(word, choices):
        return f"did you mean {meant}?"
    if otherwise or not 0 < len(choices) <= MOST_CHOICES_LISTED:
        return otherwise
    return f"choose from {', '.join(choices)}"


def quoted(text: str) -> str:
    """Untrusted text, made short and safe to print on one line."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "...")
