"""How far a rolling reboot has come, kept beside the history so that any admin can take it up again."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from clustertool.deploy import remote
from clustertool.deploy.keeper import Keeper
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.metal.reboot_health import Departure
from clustertool.model.cluster import Cluster
from clustertool.node.archive import HOME

FORMAT = 1
FILE = "rolling-reboot.json"


class Record:
    """For each node, what it was rebooted into, and its departure until it is back."""

    def __init__(self, stored: bytes = b"", write: Callable[[bytes], None] = lambda content: None) -> None:
        data: Any = json.loads(stored) if stored else {"format": FORMAT, "nodes": {}}
        if data["format"] > FORMAT:
            raise ClustertoolError(f"{HOME}/{FILE} was written by a later clustertool")
        self._nodes: dict[str, Any] = data["nodes"]
        self._write = write

    def is_done(self, name: str, goal: str) -> bool:
        return bool(self._nodes.get(name) == [goal, None])

    def departure(self, name: str, goal: str) -> Departure | None:
        recorded, left = self._nodes.get(name, (None, None))
        return Departure(**left) if left and recorded == goal else None

    def note(self, name: str, goal: str, left: Departure | None) -> None:
        self._nodes[name] = [goal, left and left._asdict()]

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._nodes.pop(name, None)

    def save(self) -> None:
        self._write(json.dumps({"format": FORMAT, "nodes": self._nodes}).encode())


@contextmanager
def locked_record(cluster: Cluster, fleet: Fleet) -> Iterator[Record]:
    """The lock is not deploy's, since waiting for jobs may take days."""
    keeper = Keeper(cluster, fleet)

    def write(content: bytes) -> None:
        try:
            keeper.require_lock("run this again to go on")
        except ClustertoolError as error:
            raise LockLostError(error.message, error.hint) from None
        files = {keeper.name: {"files": {FILE: content}}}
        (reply,) = remote.call(fleet, "archive.write", files, timeout=remote.ANSWER_SECONDS)
        if reply.error:
            raise ClustertoolError(f"{keeper.name}: {reply.error}")

    with keeper.lock("rolling reboot", "rolling-reboot.lock"):
        read = shlex.join(["sh", "-c", '[ ! -e "$1" ] || cat "$1"', "sh", f"{HOME}/{FILE}"])
        (result,) = fleet.run([keeper.name], read, timeout=remote.ANSWER_SECONDS, sudo=True)
        if result.status != 0:
            raise ClustertoolError(f"{keeper.name}: {result.error or result.stderr.decode(errors='replace')}")
        yield Record(result.stdout, write)


class LockLostError(ClustertoolError):
    """Unlike a silent Slurm, this does not mend itself."""
