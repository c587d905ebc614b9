"""Works out a plan: learns, renders, observes and reviews. Changes nothing."""

from __future__ import annotations

from dataclasses import dataclass

from clustertool.deploy import refusals
from clustertool.deploy.jobs import add_touched_jobs
from clustertool.deploy.observation import fetch_texts, observe
from clustertool.deploy.plan import Plan, Request
from clustertool.deploy.records import Records
from clustertool.deploy.survey import Survey
from clustertool.fanout.fleet import Fleet
from clustertool.model.cluster import Cluster
from clustertool.model.selection import select_nodes
from clustertool.render.renderer import Renderer
from clustertool.render.state import Known, Role
from clustertool.secrets.redaction import Redactor
from clustertool.secrets.vault import Vault


@dataclass
class Learnt:
    """What a deploy has to store before it uses it."""

    records: Records
    secrets: dict[str, bytes]


def make_plan(
    fleet: Fleet, cluster: Cluster, request: Request, records: Records, unknown: dict[str, str]
) -> tuple[Plan, Learnt]:
    nodes = select_nodes(cluster, request.nodes)
    stale = {node.name for node in nodes} if request.remeasure else set()
    sizes = {
        name: size for name, size in records.sizes.items() if name in cluster.nodes and name not in stale
    }
    secrets = Vault(cluster).read()
    known = Known(secrets, {}, dict(records.remembered), sizes)
    renderer = Renderer(cluster, known)
    survey = Survey(cluster, renderer, known, unknown)
    survey.run(fleet, (node.name for node in nodes))
    sizes.update({name: records.sizes[name] for name in stale & records.sizes.keys() - sizes.keys()})

    bundles = {node.name: renderer.bundle(node) for node in nodes if node.name not in unknown}
    observations = observe(fleet, bundles, request.roles, unknown)
    unobserved = {node.name: unknown[node.name] for node in nodes if node.name in unknown}
    plan = Plan(
        cluster, request, nodes, renderer.roles, bundles, observations, unobserved, Redactor(secrets.values())
    )
    # A role that has left the file may still be on the nodes.
    present = {role for observation in observations.values() for role in observation["roles"]}
    renderer.check_role_names(role for role in request.roles or () if role not in present)
    refusals.review(plan, records)
    _add_ordinary_roles(fleet, plan, renderer)
    plan.texts = fetch_texts(fleet, plan)
    add_touched_jobs(fleet, plan, unknown)

    kept = {name: record for name, record in records.nodes.items() if name in cluster.nodes}
    deployed = {name: refusals.node_record(cluster.nodes[name]) for name in observations}
    if request.readdress:
        kept = {name: {**record, "addresses": cluster.nodes[name].addresses} for name, record in kept.items()}
    learnt = Records(sizes, known.remembered, known.public_keys, {**kept, **deployed})
    return plan, Learnt(learnt, survey.new_secrets)


def _add_ordinary_roles(fleet: Fleet, plan: Plan, renderer: Renderer) -> None:
    nodes_of: dict[Role, list[str]] = {}
    for name in plan.observations:
        for role in renderer.roles_of(plan.cluster.nodes[name]):
            if role.is_ordinary and role.name in (plan.request.roles or [role.name]):
                nodes_of.setdefault(role, []).append(name)
    if nodes_of and plan.request.rollback_to:
        names = ", ".join(role.name for role in nodes_of)
        plan.warnings.append(f"ordinary Ansible roles are outside rollback, and stay as they are: {names}")
    elif nodes_of and not plan.refusals:
        from clustertool.deploy.ordinary import add_ordinary_roles

        add_ordinary_roles(fleet, plan, nodes_of)
