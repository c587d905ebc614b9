"""Turns steps into Ansible plays, and runs them."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from clustertool import resources
from clustertool.deploy import identities
from clustertool.deploy.ansible_process import Ansible
from clustertool.deploy.confirmation import find_witnesses
from clustertool.deploy.events import cause_of
from clustertool.deploy.inventory import inventory_of_cluster
from clustertool.deploy.ordinary import role_play
from clustertool.deploy.packing import Packer
from clustertool.deploy.plan import Failure, Plan
from clustertool.deploy.rollout import Rollout, Stage
from clustertool.deploy.steps import Step, steps_of, waves
from clustertool.fanout.fleet import Fleet
from clustertool.model.ranges import fold
from clustertool.node.orders import order_for

Play = dict[str, Any]


def run_playbook(ansible: Ansible, fleet: Fleet, plan: Plan, report: Callable[[str], None]) -> list[Failure]:
    cluster, steps = plan.cluster, steps_of(plan)
    guarded = {name for name, _, each in plan.differences() if each.get("guard")}
    witnesses = find_witnesses(fleet, guarded, plan.observations)
    rollout = Rollout(dict(fleet.hosts), witnesses, fleet.connect_timeout, cluster.deploy.confirm_timeout, [])
    inventory = None
    if any(step.kind != "bundles" for step in steps):
        inventory = inventory_of_cluster(cluster, fleet.hosts)
        inventory["vars"]["clustertool_purpose"] = "deploy"
    failures = []
    boots_any = any(cluster.nodes[name].boot != "other" for name in plan.busy)
    serial = identities.serial(cluster, fleet) if boots_any else 0
    plays = list(_plays(plan, steps, rollout, ansible.private_path, serial))
    for event in ansible.run(plays, inventory, private=pickle.dumps(rollout)):
        if event["event"] == "wave":
            report(f"{event['stage']}: {', '.join(event['roles'])} on {fold(event['nodes'])}")
        elif event["event"] == "play" and event["role"]:
            report(event["play"])
        elif event["event"] == "failure":
            failures.append(Failure(event["node"], event["role"], event["cause"]))
        elif event["event"] in ("failed", "unreachable") and (event["role"] or not failures):
            cause = f"{event['task']}: {cause_of(event['result'])}"
            failures.append(Failure(event["node"], event["role"], cause))
    return failures


def _plays(plan: Plan, steps: list[Step], rollout: Rollout, path: str, serial: int) -> Iterator[Play]:
    packer = Packer()
    for is_bundles, neighbours in groupby(steps, key=lambda step: step.kind == "bundles"):
        if not is_bundles:
            yield from (play for step in neighbours for play in _node_plays(plan, step))
            continue
        first = len(rollout.stages)
        rollout.stages += [_stage(plan, step, packer, serial) for step in neighbours]
        arguments = {"bundles": path, "stages": list(range(first, len(rollout.stages)))}
        task = {"name": "Apply bundles", "clustertool_apply": arguments, "register": "clustertool_applied"}
        yield {"hosts": "localhost", "gather_facts": False, "any_errors_fatal": True, "tasks": [task]}


def _node_plays(plan: Plan, step: Step) -> Iterator[Play]:
    role = plan.roles[step.role]
    if step.kind != "packages":
        play = role_play(role, list(step.work))
        if step.kind == "tasks":
            unfinished = f"hostvars.localhost.clustertool_applied.unfinished.get({role.name!r}, [])"
            play["roles"][0]["when"] = f"inventory_hostname in {unfinished}"
        yield _in_waves(plan, play, f"{step.stage}: the tasks of {role.name}")
        return
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, packages in step.work.items():
        manager = "dnf" if plan.cluster.nodes[name].os.startswith("el") else "apt"
        alike.setdefault((manager, *packages), []).append(name)
    for (manager, *packages), names in alike.items():
        play = {
            "hosts": names,
            "gather_facts": False,
            "vars": {
                "clustertool_role": role.name,
                "clustertool_wanted": [each for each in packages if not each.endswith("-")],
                "clustertool_unwanted": [each[:-1] for each in packages if each.endswith("-")],
            },
            "tasks": [
                {"ansible.builtin.import_tasks": str(resources.PLAYBOOKS / "tasks" / f"{manager}.yml")}
            ],
        }
        yield _in_waves(plan, play, f"{step.stage}: packages {', '.join(packages)}")


def _in_waves(plan: Plan, play: Play, what: str) -> Play:
    order = waves(plan.cluster, play["hosts"])
    return {
        **play,
        "name": f"{what} on {fold(play['hosts'])}",
        "hosts": [name for wave in order for name in wave],
        "serial": [len(wave) for wave in order],
        "any_errors_fatal": True,
    }


def _stage(plan: Plan, step: Step, packer: Packer, serial: int) -> Stage:
    orders = {}
    for name, roles in step.work.items():
        bundle, found = plan.bundles[name], plan.observations[name]["roles"]
        wanted = [packer.role(role) for role in bundle]
        contents = {file.digest: file.content for role in bundle if role.name in roles for file in role.files}
        orders[name] = [order_for(role, wanted, found, contents, serial) for role in roles]
    return Stage(step.stage, waves(plan.cluster, list(step.work)), orders)
