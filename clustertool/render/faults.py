"""Faults in a role, reported as those in cluster.yml are."""

from pathlib import Path

from clustertool.model.problems import BadFileError, Place, Problem


def fault(place: Place, message: str, hint: str = "") -> BadFileError:
    return BadFileError([Problem(place, message, hint)])


def top_of(path: Path) -> Place:
    return Place(str(path), 1)
