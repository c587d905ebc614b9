"""Slurm jobs in a lab, as a user on the login node runs them."""

import shlex
from contextlib import contextmanager

# No prompt can be answered and no key can be learnt, so a login that works needed neither.
STRICT_SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o UserKnownHostsFile=/dev/null"


def login_node(lab):
    return lab.cluster.groups["eslogin"][0].name


def as_user(lab, user, command, **options):
    return lab.ssh(login_node(lab), command, user, **options)


def hop(lab, user, node, command="true", flags=""):
    """`ssh NODE COMMAND`, typed on the login node."""
    return as_user(lab, user, f"{STRICT_SSH} {flags} {node} {shlex.quote(command)}", check=False)


def start_job(lab, user, node):
    """Returns once the prolog has run."""
    granted = as_user(lab, user, f"salloc --no-shell -w {node} -J held 2>&1").stdout
    job = granted.split("Granted job allocation ")[1].split()[0]
    as_user(lab, user, f"srun --jobid {job} true")
    return job


def wait_for_end(lab, job):
    lab.wait_until(login_node(lab), f'jobs=$(squeue -ho %i) && ! echo "$jobs" | grep -qx {job}')


def end_job(lab, job):
    as_user(lab, "root", f"scancel --quiet {job}")
    wait_for_end(lab, job)


@contextmanager
def running_job(lab, user, node):
    job = start_job(lab, user, node)
    try:
        yield job
    finally:
        end_job(lab, job)
