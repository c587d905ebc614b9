"""The running jobs that a plan touches."""

from __future__ import annotations

from clustertool.deploy.plan import Job, Plan
from clustertool.fanout.fleet import Fleet
from clustertool.model.ranges import expand

_QUERY = (
    "sh -c 'systemctl -q is-active slurmctld || exit 0; "
    'exec squeue --all --noheader --states=RUNNING,SUSPENDED --format="%i %u %N"\''
)
QUERY_SECONDS = 15


def add_touched_jobs(fleet: Fleet, plan: Plan, unknown: dict[str, str]) -> None:
    controllers = [node.name for node in plan.cluster.groups["sdb"][:1]]
    touched = set(plan.busy)
    restarts_controller = any(
        each["kind"] == "action" and each["subject"] in ("slurmctld", "munge") and name in controllers
        for name, _, each in plan.differences()
    )
    if not controllers or not (restarts_controller or any(_is_compute(plan, name) for name in touched)):
        return
    results = (
        []
        if controllers[0] in unknown
        else list(fleet.run(controllers, _QUERY, timeout=QUERY_SECONDS, sudo=True))
    )
    if not results or results[0].status != 0:
        plan.warnings.append(
            f"squeue did not answer on {controllers[0]}, so the jobs that this touches are unknown"
        )
        return
    rows = (line.split() for line in plan.redact(results[0].stdout.decode(errors="replace")).splitlines())
    jobs = (Job(*row) for row in rows if len(row) == 3 and row[0][0].isdigit())
    plan.jobs = [job for job in jobs if restarts_controller or not touched.isdisjoint(expand(job.nodes))]


def _is_compute(plan: Plan, name: str) -> bool:
    return "compute" in plan.cluster.nodes[name].groups
