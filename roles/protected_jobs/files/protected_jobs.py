#!/usr/bin/python3 -IS
"""A prolog and an epilog step: protected data is mounted for as long as an authorised job has the node."""

from __future__ import annotations

import contextlib
import fcntl
import grp
import json
import os
import pwd
import subprocess
import sys
import syslog
import time
from pathlib import Path
from typing import Any, NamedTuple

SETTINGS = Path("/etc/clustertool/protected-jobs.json")
NODE_JOBS = Path("/run/clustertool-jobs")
STATE = Path("/run/clustertool-protected")
# Written before the mount and removed after the cleaning, so whatever fails between is still owed.
GRANT = STATE / "grant.json"
SCRATCH = ("/tmp", "/var/tmp", "/dev/shm")
SEND_LOG = ("systemctl", "start", "clustertool-audit-send")
COMMAND_SECONDS = 45
ATTEMPTS = 4

FileSystem = dict[str, Any]


class StepError(Exception):
    pass


class Job(NamedTuple):
    id: str
    partition: str
    account: str
    sharing: str
    origin: str


def run(*command: str, attempts: int = 1) -> str:
    for attempt in range(attempts):
        time.sleep(attempt)
        try:
            done = subprocess.run(
                command, capture_output=True, errors="replace", timeout=COMMAND_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise StepError(f"{command[0]} did not finish in {COMMAND_SECONDS} s") from None
        if not done.returncode:
            return done.stdout
    raise StepError(" ".join(done.stderr.split()) or f"{command[0]} failed")


def is_mounted(point: str) -> bool:
    """From the kernel's table alone, since a dead server would hang a look at the mount itself."""
    parent, name = os.path.split(point)
    place = os.fsencode(os.path.join(os.path.realpath(parent), name))
    with open("/proc/self/mounts", "rb") as table:
        return any(line.split()[1] == place for line in table)


def is_member(uid: int, group: str) -> bool:
    try:
        user = pwd.getpwuid(uid)
        return grp.getgrnam(group).gr_gid in os.getgrouplist(user.pw_name, user.pw_gid)
    except KeyError:
        return False


def jobs_here(job_id: str) -> dict[str, Job]:
    """This job, and those of the node's others that have not ended."""
    ids = {job_id, *(path.name for path in NODE_JOBS.glob("[0-9]*"))}
    fields = "JobID:|,Partition:|,Account:|,OverSubscribe:|,AllocNodes:"
    listed = run(
        "squeue", "--all", "--noheader", f"--jobs={','.join(ids)}", f"--Format={fields}", attempts=ATTEMPTS
    )
    found = (Job(*line.strip().split("|", 4)) for line in listed.splitlines())
    # One task of an array has the array's own ID, for which squeue lists them all.
    jobs = {job.id: job for job in found if job.id in ids}
    if job_id not in jobs:
        raise StepError(f"Slurm does not know job {job_id}")
    return jobs


def has_association(uid: int, account: str) -> bool:
    """Where Slurm does not enforce associations, a job can name any account."""
    user = pwd.getpwuid(uid).pw_name
    query = ("flags=assoc", f"users={user}", f"accounts={account}")
    listed = run("scontrol", "--oneliner", "show", "assoc_mgr", *query, attempts=ATTEMPTS)
    return f" Account={account} UserName={user}({uid}) " in listed


def objection(wanted: FileSystem, uid: int, job: Job, is_alone: bool) -> str | None:
    if job.partition not in wanted["partitions"]:
        return f"it needs the partition {' or '.join(wanted['partitions'])}"
    if job.account not in wanted["accounts"] or not has_association(uid, job.account):
        return f"it needs the account {' or '.join(wanted['accounts'])}"
    if wanted["origins"] is not None and job.origin.lower() not in wanted["origins"]:
        return "it was not submitted on a virtual login"
    if job.sharing != "NO" or not is_alone:
        return "it does not have the node to itself (--exclusive)"
    return None


def prolog(job_id: str) -> None:
    declared: list[FileSystem] = json.loads(SETTINGS.read_bytes())["file_systems"]
    if GRANT.exists():
        holder = json.loads(GRANT.read_bytes())["job"]
        if holder != job_id and holder in jobs_here(job_id):
            raise StepError(f"job {job_id} was started beside job {holder}, which has it mounted")
        revoke()
    for each in declared:
        unmount(each["mount"])
    uid, partitions = int(os.environ["SLURM_JOB_UID"]), set(os.environ["SLURM_JOB_PARTITION"].split(","))
    # Other people's jobs cost the controller nothing.
    candidates = [e for e in declared if partitions & set(e["partitions"]) and is_member(uid, e["group"])]
    if not candidates:
        return
    jobs = jobs_here(job_id)
    granted, refusals = [], []
    for each in candidates:
        if reason := objection(each, uid, jobs[job_id], len(jobs) == 1):
            refusals.append(f"{each['mount']} is not mounted: {reason}")
            syslog.syslog(f"refuse {each['mount']} job={job_id} uid={uid}: {reason}")
        else:
            granted.append(each)
    if granted:
        grant(granted, job_id, uid)
    elif os.environ["SLURMD_NODENAME"] == first_node():
        with contextlib.suppress(StepError):
            run("scontrol", "update", f"JobId={job_id}", f"AdminComment={'; '.join(refusals)}")


def first_node() -> str:
    """Where Slurm does not say, each node speaks."""
    nodes = os.environ.get("SLURM_JOB_NODELIST") or os.environ["SLURMD_NODENAME"]
    return run("scontrol", "show", "hostnames", nodes).partition("\n")[0]


def grant(file_systems: list[FileSystem], job_id: str, uid: int) -> None:
    run(*SEND_LOG)
    record = {"format": 1, "job": job_id, "uid": uid, "mounts": [each["mount"] for each in file_systems]}
    GRANT.with_suffix(".new").write_text(json.dumps(record))
    GRANT.with_suffix(".new").replace(GRANT)
    for each in file_systems:
        os.makedirs(each["mount"], exist_ok=True)
        run("mount", *each["how"], each["mount"])
        syslog.syslog(f"mount {each['mount']} job={job_id} uid={uid}")


def unmount(point: str) -> None:
    # Never lazily: that would hide the mount from us, and leave it to whoever holds it.
    while is_mounted(point):
        run("umount", point, attempts=ATTEMPTS)


def revoke() -> None:
    record = json.loads(GRANT.read_bytes())
    for point in record["mounts"]:
        unmount(point)
        syslog.syslog(f"unmount {point} job={record['job']} uid={record['uid']}")
    # What the job left on the node may be copies. -delete follows no link, even one swapped in meanwhile.
    left = ("-uid", str(record["uid"]), "-cnewer", str(GRANT), "(", "!", "-type", "d", "-o", "-empty", ")")
    run("find", *SCRATCH, "-xdev", "-ignore_readdir_race", "-mindepth", "1", *left, "-delete")
    GRANT.unlink()


def epilog(job_id: str) -> None:
    if GRANT.exists() and json.loads(GRANT.read_bytes())["job"] == job_id:
        revoke()


def disable_node(hook: str, job_id: str, error: Exception) -> None:
    reason = f"protected data: the {hook} of job {job_id} failed: {error}".replace('"', "'")
    syslog.syslog(syslog.LOG_ERR, f"alert drained: {reason}")
    node = f"NodeName={os.environ['SLURMD_NODENAME']}"
    # If this fails too, our exit status has Slurm drain the node, with a reason of its own.
    for command in (("scontrol", "update", node, "State=DRAIN", f"Reason={reason}"), SEND_LOG):
        with contextlib.suppress(StepError):
            run(*command)


def main() -> int:
    os.umask(0o022)
    syslog.openlog("clustertool-jobs", facility=syslog.LOG_AUTHPRIV)
    hook = prolog if Path(sys.argv[0]).parent.name == "prolog.d" else epilog
    job_id = os.environ["SLURM_JOB_ID"]
    try:
        STATE.mkdir(0o700, exist_ok=True)
        with open(STATE / "lock", "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            hook(job_id)
    except Exception as error:  # Whatever went wrong, the node must not take another job unnoticed.
        disable_node(hook.__name__, job_id, error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
