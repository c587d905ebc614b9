"""What came of each check."""

from __future__ import annotations

from typing import NamedTuple

PASSED, FAILED, NOT_TRIED, SKIPPED = "passed", "failed", "not_tried", "skipped"
OUTCOMES = (PASSED, FAILED, NOT_TRIED, SKIPPED)


class NotTriedError(Exception):
    """The check could not be carried out, so it has neither passed nor failed."""


class Result(NamedTuple):
    check: str
    node: str  # "" for a check of the cluster as a whole
    outcome: str
    detail: str = ""  # the cause, or what a pass rests on
    seconds: float = 0
