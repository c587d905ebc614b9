"""A site's ordinary Ansible roles, which only Ansible's check mode can observe."""

from __future__ import annotations

from typing import Any

from clustertool.deploy.ansible_process import run_ansible
from clustertool.deploy.events import cause_of
from clustertool.deploy.inventory import inventory_of_cluster
from clustertool.deploy.plan import UNTESTED, Plan
from clustertool.fanout.fleet import Fleet
from clustertool.node.wire import Difference
from clustertool.render.state import Role


def role_play(role: Role, names: list[str]) -> dict[str, Any]:
    return {
        "hosts": names,
        "gather_facts": role.is_site,
        "vars": {"clustertool_role": role.name},
        "roles": [{"role": role.name if role.is_site else str(role.directory)}],
    }


def add_ordinary_roles(fleet: Fleet, plan: Plan, nodes_of: dict[Role, list[str]]) -> None:
    """Only the names of tasks are kept: their diffs could show secrets that we know nothing of."""
    inventory = inventory_of_cluster(plan.cluster, fleet.hosts)
    inventory["vars"]["clustertool_purpose"] = "plan"
    # One process for each role, since Ansible drops a node that fails from every later play.
    for role, names in nodes_of.items():
        for event in run_ansible(
            [role_play(role, names)], inventory, site=plan.cluster.directory, check=True
        ):
            if "result" in event and (difference := _difference(event)):
                plan.observations[event["node"]]["roles"].setdefault(role.name, []).append(difference)


def _difference(event: dict[str, Any]) -> Difference | None:
    result, task = event["result"], event["task"]
    if event["event"] in ("failed", "unreachable"):
        cause = cause_of(result).splitlines()
        return {"kind": "task", "subject": task, "summary": "fails in check mode", "lines": cause}
    if event["event"] == "ok" and result.get("changed"):
        return {"kind": "task", "subject": task, "summary": "would change"}
    messages = (
        str(each.get("msg", "")) for each in (result, *result.get("results", ())) if isinstance(each, dict)
    )
    if event["event"] == "skipped" and any("check mode" in message.lower() for message in messages):
        return {
            "kind": UNTESTED,
            "subject": task,
            "summary": "can't be tried in check mode, so it always runs",
        }
    return None
