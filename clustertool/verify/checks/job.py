"""A real job runs, and while it does, its node's job sshd admits its owner and nobody else."""

from collections.abc import Callable, Iterator

import pytest

from clustertool.render.views.ssh import SshView
from clustertool.verify.job import Job
from clustertool.verify.results import NotTriedError
from clustertool.verify.scope import Scope

JOB_PORT = SshView.job_port
Record = Callable[[str, str], None]


@pytest.fixture(scope="module")
def job(verify_scope: Scope) -> Iterator[Job]:
    job = Job(verify_scope)
    try:
        job.start()
        yield job
    finally:
        job.cancel()


@pytest.fixture
def running(job: Job) -> Job:
    if job.problem:
        raise NotTriedError(f"the job did not start: {job.problem.splitlines()[0]}")
    return job


def test_job_ssh_admits_owner(running: Job, record_property: Record) -> None:
    where = f"port {JOB_PORT} of {running.node}"
    done = running.ssh_as(running.owner, JOB_PORT, "echo admitted")
    if "admitted" not in done.stdout.split():
        pytest.fail(f"{running.owner} has a job but cannot get in on {where}\n{done.stderr}".strip())
    record_property("detail", f"{running.owner} got in on {where}")


def test_job_ssh_refuses_others(running: Job, verify_scope: Scope, record_property: Record) -> None:
    where = f"port {JOB_PORT} of {running.node}"
    busy = _users_with_jobs(running)
    user = next((name for name in verify_scope.ordinary_users if name not in busy), None)
    if not user:
        raise NotTriedError(f"every user has a job on {running.node}")
    done = running.ssh_as(user, JOB_PORT, "echo admitted")
    if done.rc != 255:  # ssh's own failure; any other status is that of a command that ran
        if user in _users_with_jobs(running):
            raise NotTriedError(f"{user} started a job on {running.node} meanwhile")
        pytest.fail(f"{user} has no job there, but got in on {where}")
    # A closed port or a missing key keeps people out too, but shows nothing about the rule.
    if "pam_slurm_adopt" not in done.stderr:
        raise NotTriedError(f"{user} was not turned away for having no job\n{done.stderr}".strip())
    record_property("detail", f"{user} was refused on {where}")


def _users_with_jobs(job: Job) -> set[str]:
    listed = job.login.run("squeue --all --noheader --format=%%u --nodelist=%s", job.node)
    if listed.failed:
        raise NotTriedError(f"squeue failed: {listed.stderr.strip()}")
    return {job.owner, *listed.stdout.split()}


def test_job(job: Job, record_property: Record) -> None:
    """Comes last, as it ends the job."""
    job.finish()
    origin = job.login.backend.hostname
    record_property(
        "detail", f"one node as a sample: job {job.id} of {job.owner} from {origin} ran on {job.node}"
    )
