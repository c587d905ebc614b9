"""The one Slurm job that a run submits.

Its task is `cat`, so it ends as soon as its input closes, even if this process is killed or cut off.
"""

from __future__ import annotations

import contextlib
import secrets
import shlex
from collections import Counter

import pytest
import testinfra
from testinfra.backend.base import CommandResult

from clustertool.model.ranges import fold
from clustertool.verify.backend import Backend
from clustertool.verify.command import Command, CommandTimeoutError
from clustertool.verify.results import NotTriedError
from clustertool.verify.scope import Scope

QUEUE_SECONDS = 15
START_SECONDS = 30
LIMIT_MINUTES = 2
_TASK = 'echo started "$SLURM_JOB_ID" "$SLURMD_NODENAME" "$(id -un)"; exec cat'
_WORKING = ("idle", "mixed", "allocated", "completing", "planned", "reserved", "maint")
_BUSY = ("nodes are busy", "Immediate execution impossible", "ports are busy")


def as_user(user: str, *words: str) -> str:
    """No login shell, so nothing of the user's own is run."""
    return f"cd / && PATH=$PATH:/usr/sbin exec {shlex.join(['runuser', '-u', user, '--', *words])}"


class Job:
    def __init__(self, scope: Scope) -> None:
        logins = [name for name in scope.logins if not Backend.connections.failure(name)]
        if not logins:
            raise NotTriedError("no login node is reachable")
        self.login = testinfra.get_host(logins[0])
        self.owner = scope.job_owner
        self.id = self.node = self.problem = ""
        self._scope = scope
        self._name = f"clustertool-verify-{secrets.token_hex(4)}"
        self._srun: Command | None = None

    def start(self) -> None:
        """A fault is left in `problem`, for the one check that is about the job itself."""
        try:
            self._submit()
        except pytest.fail.Exception as failure:
            self.problem = str(failure)

    def _submit(self) -> None:
        options = [
            *("--nodes=1", "--ntasks=1", "--mem=128M", f"--time={LIMIT_MINUTES}", "--chdir=/"),
            *(f"--immediate={QUEUE_SECONDS}", f"--job-name={self._name}", "--mpi=none", *self._placement()),
        ]
        limit = ("timeout", "--kill-after=5", f"{LIMIT_MINUTES + 1}m")  # for an srun that hangs unwatched
        self._srun = srun = self.login.backend.start(
            as_user(self.owner, *limit, "srun", *options, "/bin/sh", "-c", _TASK)
        )
        try:
            answer = srun.answer("started", QUEUE_SECONDS + START_SECONDS)
        except CommandTimeoutError as error:
            pytest.fail(f"{self._submitter} gave {error}\n{srun.errors}".strip())
        if answer is None:
            if "QOS policy" in srun.errors or "You may not " in srun.errors:  # the second is the filter's
                raise NotTriedError(
                    f"{self.owner} is at a limit, or may submit no jobs\n{srun.errors.strip()}"
                )
            if any(words in srun.errors for words in _BUSY):
                said = srun.errors.splitlines()[-1]
                raise NotTriedError(f"the cluster is full: no CPU was free within {QUEUE_SECONDS} s ({said})")
            pytest.fail(f"{self._submitter} failed\n{srun.errors}".strip())
        self.id, self.node, *user = answer
        if user != [self.owner]:
            pytest.fail(f"the job of {self.owner} does not run under that name on {self.node}\n{srun.errors}")

    @property
    def _submitter(self) -> str:
        return f"srun as {self.owner} on {self.login.backend.hostname}"

    def _placement(self) -> list[str]:
        listed = self.login.run("sinfo --all --noheader --Node --format='node %N %P %T'")
        if listed.failed:
            pytest.fail(f"sinfo failed on {self.login.backend.hostname}: {listed.stderr.strip()}")
        rows = [line.split()[1:] for line in listed.stdout.splitlines() if line.startswith("node ")]
        wanted = set(self._scope.job_nodes)
        states = {name: state for name, _, state in rows if name in wanted}
        # A star marks a node that does not respond; other signs, such as powered down, do not stop a job.
        working = {name for name, state in states.items() if state.startswith(_WORKING) and "*" not in state}
        if not working:
            counts = ", ".join(f"{count} {state}" for state, count in Counter(states.values()).items())
            pytest.fail(f"no node of {fold(wanted)} can take a job: {counts or 'none is in a partition'}")
        usable = {name for name in working if not Backend.connections.failure(name)}
        if not usable:
            raise NotTriedError(f"{fold(working)} is unreachable")
        # A star after a partition marks the default.
        partition = max((each for name, each, _ in rows if name in usable), key=lambda each: each[-1] == "*")
        others = [name for name, each, _ in rows if each == partition and name not in usable]
        return [f"--partition={partition.rstrip('*')}", *([f"--exclude={fold(others)}"] if others else [])]

    def ssh_as(self, user: str, port: int, command: str) -> CommandResult:
        """With the node's own ssh configuration and known hosts, and none of the user's."""
        settings = (
            *(
                "BatchMode=yes",
                "StrictHostKeyChecking=yes",
                "UserKnownHostsFile=/dev/null",
                "ControlPath=none",
            ),
            *("UpdateHostKeys=no", f"ConnectTimeout={max(round(Backend.connections.timeout), 1)}"),
        )
        options = ["-F", "/etc/ssh/ssh_config", "-p", str(port), *(f"-o{each}" for each in settings)]
        return self.login.run(as_user(user, "ssh", *options, "--", self.node, command))

    def finish(self) -> None:
        """Input must reach the task and come back, and the job end well."""
        if self.problem or not self._srun:
            pytest.fail(self.problem)
        self._srun.send(b"echoed\n")
        echoed = self._srun.answer("echoed", START_SECONDS) is not None
        status = self._srun.finish(START_SECONDS + self._scope.cluster.slurm.grace)
        if status or not echoed:
            pytest.fail(
                f"job {self.id} on {self.node} ended with status {status}\n{self._srun.errors}".strip()
            )
        self._srun.close()
        self._srun = None

    def cancel(self) -> None:
        """By name, as a job that is still queued has not told us its ID."""
        if self._srun:
            self._srun.close()
            with contextlib.suppress(NotTriedError, CommandTimeoutError):
                self.login.run("scancel --user=%s --name=%s", self.owner, self._name, timeout=START_SECONDS)
