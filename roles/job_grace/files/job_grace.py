#!/usr/bin/python3 -IS
"""Usage: job-grace step|ssh

Gives the processes that a job leaves behind SIGTERM and time to end. Slurm itself sends SIGTERM only to
a step's tasks, and SIGKILL to everything else the moment that those are gone.

step  runs as Slurm's TaskEpilog, which comes between the two.
ssh   runs as a session opens. Sessions join the job's extern step, which has no TaskEpilog; its one task
      is a `sleep`. This stays behind as that task's tracer, and holds up its SIGTERM in the meantime.
"""

from __future__ import annotations

import os
import signal
import sys
import time

GRACE_FILE = "/etc/clustertool/job-grace"
STEP_NAMES = {"4294967290": "interactive"}  # SLURM_STEP_ID has its number, and its cgroup the name
PTRACE_CONT, PTRACE_DETACH, PTRACE_SEIZE = 7, 17, 0x4206


def read(path: str) -> str:
    """Empty if the process or cgroup has gone."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def step_cgroup(step: str) -> str | None:
    """The folder of a step of this process's job. On cgroup v1 Slurm tracks processes in the freezer."""
    paths = dict(line.split(":", 2)[1:] for line in read("/proc/self/cgroup").splitlines())
    mount, path = (
        ("/sys/fs/cgroup/freezer", paths["freezer"]) if "freezer" in paths else ("/sys/fs/cgroup", paths[""])
    )
    job = path.partition("/step_")[0]
    return f"{mount}{job}/step_{step}" if job != path or "/job_" in job else None


def members(cgroup: str) -> list[int]:
    return [int(pid) for folder, _, _ in os.walk(cgroup) for pid in read(f"{folder}/cgroup.procs").split()]


def status(pid: int) -> dict[str, str]:
    return dict(line.partition(":\t")[::2] for line in read(f"/proc/{pid}/status").splitlines())


def leftovers(cgroup: str) -> list[int]:
    """The user's processes, but for those that carry a session: ending them would hang up on the rest."""
    found = []
    for pid in members(cgroup):
        fields = status(pid)
        if not fields or pid == os.getpid() or fields["Uid"].startswith("0\t") or fields["State"][0] == "Z":
            continue
        is_login_shell = read(f"/proc/{pid}/cmdline").startswith("-")
        if not is_login_shell and not fields["Name"].startswith(("sshd", "slurmstepd")):
            found.append(pid)
    return found


def end_gently(cgroup: str) -> None:
    pids = leftovers(cgroup)
    for pid in pids:
        try:
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
        except OSError:
            continue
    deadline = time.monotonic() + int(read(GRACE_FILE) or 0)
    pause = 0.01
    while pids and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
        pids = leftovers(cgroup)


def hold_extern_step(cgroup: str) -> None:
    """If this process dies, the kernel lets go of the task, and Slurm does as it would without us."""
    import ctypes

    def ptrace(request: int, pid: int, data: int = 0) -> bool:
        return bool(libc.ptrace(request, pid, None, ctypes.c_void_p(data)) == 0)

    libc = ctypes.CDLL(None)
    for task in members(cgroup):
        fields = status(task)
        if fields.get("Name") == "sleep" and status(int(fields["PPid"])).get("Name") == "slurmstepd":
            break
    else:
        return
    # A task has one tracer, so only the job's first session gets past this.
    if not ptrace(PTRACE_SEIZE, task):
        return
    while os.WIFSTOPPED(state := os.waitpid(task, 0)[1]):
        is_signal = state >> 16 == 0
        if is_signal and os.WSTOPSIG(state) == signal.SIGTERM:
            end_gently(cgroup)
            ptrace(PTRACE_DETACH, task, signal.SIGTERM)
            return
        ptrace(PTRACE_CONT, task, os.WSTOPSIG(state) if is_signal else 0)


def main(mode: str) -> None:
    step = "extern" if mode == "ssh" else os.environ.get("SLURM_STEP_ID", "batch")
    cgroup = step_cgroup(STEP_NAMES.get(step, step))
    if cgroup and mode == "step":
        end_gently(cgroup)
    elif cgroup and os.fork() == 0:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        hold_extern_step(cgroup)


if __name__ == "__main__":
    main(sys.argv[1])
