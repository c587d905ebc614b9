"""Applies bundles wave by wave. It runs inside Ansible's action plugin, which gets it ready made."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from clustertool import resources
from clustertool.deploy import events, remote
from clustertool.deploy.confirmation import Confirmer
from clustertool.fanout.fleet import Fleet
from clustertool.fanout.host import Host
from clustertool.node.wire import RoleOrder


@dataclass
class Stage:
    name: str
    waves: list[list[str]]
    orders: dict[str, list[RoleOrder]]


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
        left = {name: list(stage.orders[name]) for name in wave}
        while left:
            guards, silent, failed = [], {}, {}
            for reply in self._next_calls(fleet, left, canary):
                outcome = reply.value or {"done": [], "unfinished": [], "error": reply.error}
                del left[reply.name][: len(outcome["done"])]
                for role in outcome["unfinished"]:
                    unfinished.setdefault(role, []).append(reply.name)
                if "guarded" in outcome:
                    guards.append(reply.name)
                elif not reply.answered and left[reply.name][0]["guarded"]:
                    silent[reply.name] = f"the node stopped answering: {reply.error}"
                elif "error" in outcome:
                    failed[reply.name] = outcome["error"]
            failed.update(confirmer.confirm(guards), **confirmer.await_undoing(silent))
            yield from ((name, left[name][0]["role"]["name"], cause) for name, cause in failed.items())
            if failed:
                return
            for name in guards:
                del left[name][0]
            left = {name: orders for name, orders in left.items() if orders}

    def _next_calls(
        self, fleet: Fleet, left: dict[str, list[RoleOrder]], canary: bool
    ) -> Iterator[remote.Reply]:
        """A guarded role goes alone, since only a lockout may time out: a database may convert for hours."""
        script = (resources.PACKAGE / "node" / "guard.sh").read_text()
        common = {"canary": canary, "guard_script": script, "guard_seconds": self.confirm_timeout}
        plain = {
            name: list(takewhile(lambda order: not order["guarded"], each)) for name, each in left.items()
        }
        if any(plain.values()):
            chosen, timeout = {name: orders for name, orders in plain.items() if orders}, None
        else:
            chosen, timeout = {name: orders[:1] for name, orders in left.items()}, self.confirm_timeout
        requests = {name: {"orders": orders, "name": name} for name, orders in chosen.items()}
        return remote.call(fleet, "apply.apply", requests, common, timeout)
