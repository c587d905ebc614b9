"""Confirms guarded changes over fresh connections, and sees unconfirmed ones undone."""

from __future__ import annotations

import shlex
import time
from collections.abc import Collection, Mapping
from itertools import islice

from clustertool.fanout.fleet import Fleet
from clustertool.node.journal import HOME

# sshd may still be re-reading its configuration, and a link may still be coming up.
PAUSES = (0, 1, 3)
_UNDO_SECONDS = 45
WITNESSES_TRIED = 16
_IS_SETTLED = f"sh -c 'set -- {HOME}/guard-*; test -e \"$1\" && exit 1; exit 0'"


def find_witnesses(fleet: Fleet, changing: Collection[str], live: Collection[str]) -> dict[str, str]:
    """For each changing node that others are reached through, one of those that answers, selected or not."""
    behind: dict[str, list[str]] = {}
    for name, host in fleet.hosts.items():
        if host.jump and host.jump in changing:
            behind.setdefault(host.jump, []).append(name)
    witnesses = {}
    for jump, names in behind.items():
        answering = [name for name in names if name in live]
        if not answering:
            sample = names[:: len(names) // WITNESSES_TRIED + 1]
            results = fleet.run(sample, "true", timeout=fleet.connect_timeout, sudo=True)
            answering = list(islice((result.name for result in results if result.status == 0), 1))
        if answering:
            witnesses[jump] = answering[0]
    return witnesses


def _guards(verb: str) -> str:
    """A node has one guard at most. With none, this tells whether the last was confirmed."""
    script = f'set -- {HOME}/guard-*; [ ! -d "$1" ] || exec sh "$1/guard.sh" {verb}; [ -e {HOME}/confirmed ]'
    return shlex.join(["sh", "-c", script])


class Confirmer:
    def __init__(self, fleet: Fleet, witnesses: Mapping[str, str], seconds: int) -> None:
        self._fleet = fleet
        self._witnesses = witnesses
        self._seconds = seconds

    def confirm(self, names: Collection[str]) -> dict[str, str]:
        """Returns why each node that could not be confirmed failed, once it has undone the change."""
        behind = {self._witnesses[name]: name for name in names if name in self._witnesses}
        failed = {
            behind[witness]: f"{witness} could not be reached through it: {cause}"
            for witness, cause in self._freshly(behind, "true").items()
        }
        failed.update(self._freshly([name for name in names if name not in failed], _guards("confirm")))
        return self.undo({name: f"a fresh connection failed: {cause}" for name, cause in failed.items()})

    def undo(self, causes: dict[str, str]) -> dict[str, str]:
        """The held connection often survives a lockout, and then there is no need to wait for the timer."""
        if causes:
            list(self._fleet.run(causes, _guards("hurry"), timeout=self._fleet.connect_timeout, sudo=True))
        return self.await_undoing(causes)

    def _freshly(self, names: Collection[str], command: str) -> dict[str, str]:
        failed = dict.fromkeys(names, "")
        deadline = time.monotonic() + self._seconds / 2
        for pause in PAUSES:
            if not failed or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            failed = self._failures(failed, command)
        return failed

    def _failures(self, names: Collection[str], command: str) -> dict[str, str]:
        results = self._fleet.run(names, command, timeout=self._fleet.connect_timeout, sudo=True, fresh=True)
        return {
            result.name: result.error or result.stderr.decode(errors="replace").strip() or "it came too late"
            for result in results
            if result.status != 0
        }

    def await_undoing(self, causes: dict[str, str]) -> dict[str, str]:
        """Adds to each cause how it ended."""
        waiting, pause = set(causes), 0.5
        deadline = time.monotonic() + self._seconds + _UNDO_SECONDS
        while waiting and time.monotonic() < deadline:
            waiting = set(self._failures(waiting, _IS_SETTLED))
            time.sleep(pause * bool(waiting))
            pause = min(2 * pause, 5)
        undone = "the node undid the role's changes, and can be reached again"
        unsure = f"the node should have undone the change after {self._seconds} s, but still does not answer"
        return {name: f"{cause}\n{unsure if name in waiting else undone}" for name, cause in causes.items()}
