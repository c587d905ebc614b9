"""One deploy, as the history tells it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from clustertool.deploy.records import FORMAT, without_format
from clustertool.errors import UsageError

UNFINISHED = "unfinished"
DONE = "done"
FAILED = "failed"


@dataclass
class Deploy:
    number: int
    time: str
    who: str
    file: str  # the cluster file's name among the inputs
    inputs: str  # names the archive of everything that it was made from
    blobs: dict[str, str]  # Git's name for each input, and for the vault
    commit: str
    nodes: str | None
    roles: list[str] | None
    rollback_to: int | None
    changed: str
    result: str = UNFINISHED
    seconds: float | None = None
    unreached: str = ""
    slurm: str = ""  # slurmdbd's release after it
    failures: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Deploy:
        return cls(**without_format(data))

    def to_data(self) -> dict[str, Any]:
        return {"format": FORMAT, **vars(self)}


def rollback_target(deploys: list[Deploy], number: int | None) -> Deploy:
    """By default the one before the last, passing over repeats of the last and those that failed."""
    if number is None and deploys and (deploys[-1].result != DONE or deploys[-1].unreached):
        number = deploys[-1].rollback_to  # A rollback that did not get through is tried again.
    if number is None:
        earlier = [each for each in deploys if each.inputs != deploys[-1].inputs]
        finished = [each for each in earlier if each.result == DONE]
        if not finished:
            raise UsageError("there is no earlier finished deploy to go back to", "see `clustertool history`")
        return finished[-1]
    for each in deploys:
        if each.number == number:
            return each
    raise UsageError(f"there is no deploy {number}", "see `clustertool history`")
