"""Slurm's running jobs, and those that a plan touches."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from clustertool.deploy.plan import Job, Plan
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.model.ranges import expand

_UNLESS_STOPPED = "systemctl -q is-active slurmctld || exit 0; "
# A login may set these as squeue's defaults, which would hide other people's jobs.
_FILTERS = "SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS"
# RUNNING does not match a running job that also has one of the last four as a flag.
_STATES = "RUNNING,SUSPENDED,CONFIGURING,RESIZING,SIGNALING,STOPPED"
_QUERY = f'unset {_FILTERS}; exec squeue --all --noheader --states={_STATES} --format="%i|%u|%N"'
QUERY_SECONDS = 15


def query_jobs(
    fleet: Fleet, controller: str, redact: Callable[[str], str], *, none_if_stopped: bool
) -> list[Job]:
    """Raises if Slurm does not answer."""
    command = f"sh -c '{_UNLESS_STOPPED * none_if_stopped}{_QUERY}'"
    (result,) = fleet.run([controller], command, timeout=QUERY_SECONDS, sudo=True)
    if result.status != 0:
        said = result.error or result.stderr.decode(errors="replace").strip() or f"status {result.status}"
        raise ClustertoolError(f"squeue did not answer on {controller}: {redact(said).splitlines()[-1]}")
    rows = (line.strip().split("|") for line in redact(result.stdout.decode(errors="replace")).splitlines())
    return [Job(*row) for row in rows if len(row) == 3 and row[0][:1].isdigit() and row[2]]


def add_touched_jobs(fleet: Fleet, plan: Plan, unknown: dict[str, str]) -> None:
    controllers = [node.name for node in plan.cluster.groups["sdb"][:1]]
    touched = set(plan.busy)
    restarts_controller = any(
        each["kind"] == "action" and each["subject"] in ("slurmctld", "munge") and name in controllers
        for name, _, each in plan.differences()
    )
    if not controllers or not (restarts_controller or any(_is_compute(plan, name) for name in touched)):
        return
    jobs = None
    if controllers[0] not in unknown:
        with suppress(ClustertoolError):
            jobs = query_jobs(fleet, controllers[0], plan.redact, none_if_stopped=True)
    if jobs is None:
        plan.warnings.append(
            f"squeue did not answer on {controllers[0]}, so the jobs that this touches are unknown"
        )
        return
    plan.jobs = [job for job in jobs if restarts_controller or not touched.isdisjoint(expand(job.nodes))]


def _is_compute(plan: Plan, name: str) -> bool:
    return "compute" in plan.cluster.nodes[name].groups
