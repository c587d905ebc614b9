"""Applies bundles wave by wave. It runs inside Ansible's action plugin, which gets it ready made."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from clustertool import resources
from clustertool.deploy import events, remote
from clustertool.deploy.confirmation import Confirmer
from clustertool.fanout.fleet import Fleet
from clustertool.fanout.host import Host
from clustertool.node.wire import RoleOrder

# Undoing waits up to 20 s for an applier that hangs.
_UNDO_SECONDS = 30


@dataclass
class Stage:
    name: str
    waves: list[list[str]]
    orders: dict[str, list[RoleOrder]]
    guarded: set[str]  # the nodes whose orders hold a guarded change


@dataclass
class Rollout:
    hosts: dict[str, Host]
    witnesses: dict[str, str]
    connect_timeout: float
    confirm_timeout: int
    stages: list[Stage]

    def run(self, indexes: list[int]) -> tuple[bool, dict[str, list[str]]]:
        """Whether all went well, and by role the nodes where its own tasks have to run."""
        unfinished: dict[str, list[str]] = {}
        with Fleet(self.hosts, self.connect_timeout) as fleet:
            for stage in (self.stages[index] for index in indexes):
                for number, wave in enumerate(stage.waves):
                    roles = dict.fromkeys(
                        order["role"]["name"] for name in wave for order in stage.orders[name]
                    )
                    events.send("wave", stage=stage.name, roles=list(roles), nodes=wave)
                    failures = list(self._apply(fleet, stage, wave, number == 0, unfinished))
                    for node, role, cause in failures:
                        events.send("failure", node=node, role=role, cause=cause)
                    if failures:
                        return False, unfinished
        return True, unfinished

    def _apply(
        self, fleet: Fleet, stage: Stage, wave: list[str], canary: bool, unfinished: dict[str, list[str]]
    ) -> Iterator[tuple[str, str, str]]:
        confirmer = Confirmer(fleet, self.witnesses, self.confirm_timeout)
        script = (resources.PACKAGE / "node" / "guard.sh").read_text()
        common = {"canary": canary, "guard_script": script, "guard_seconds": self.confirm_timeout}
        # Only a lockout can leave a call unanswered for good, and a database may convert for hours.
        timeout = None if stage.guarded.isdisjoint(wave) else self.confirm_timeout + _UNDO_SECONDS
        left = {name: list(stage.orders[name]) for name in wave}
        while left:
            events.send("alive")
            guards, failed = [], {}
            requests = {name: {"orders": orders, "name": name} for name, orders in left.items()}
            for reply in remote.call(fleet, "apply.apply", requests, common, timeout):
                outcome = reply.value or {"done": [], "unfinished": [], "error": reply.error}
                del left[reply.name][: len(outcome["done"])]
                for role in outcome["unfinished"]:
                    unfinished.setdefault(role, []).append(reply.name)
                if "guarded" in outcome:
                    guards.append(reply.name)
                elif not reply.answered and reply.name in stage.guarded:
                    failed[reply.name] = confirmer.after_silence(reply.name, reply.error)
                elif "error" in outcome:
                    failed[reply.name] = outcome["error"]
            failed.update(confirmer.confirm(guards))
            yield from ((name, left[name][0]["role"]["name"], cause) for name, cause in failed.items())
            if failed:
                return
            left = {name: left[name][1:] for name in guards if left[name][1:]}
