"""The worker that runs a command through gateway nodes, with ClusterShell's tree mode."""

from __future__ import annotations

import contextlib
import os
import shlex
from typing import Any

from ClusterShell.Event import EventHandler
from ClusterShell.NodeSet import NodeSet
from ClusterShell.Task import task_self
from ClusterShell.Topology import TopologyGraph
from ClusterShell.Worker.Ssh import SshClient, WorkerSsh

from clustertool.c3.worker import STDERR, STDOUT, read_job, send
from clustertool.fanout.quoting import in_sh

_ROOT = "c3.controller"
_SSH_FAILED = 255
# ssh leaves a command running when its connection goes. So it watches stdin, which stays open until then.
_WATCHED = (
    "exec 3<&0; (read -r _ <&3; kill -TERM 0) >/dev/null 2>&1 & "
    '"${{SHELL:-/bin/sh}}" -c {command} </dev/null 3<&- {merge}; status=$?; kill $!; exit $status'
)


class _Reporter(EventHandler):  # type: ignore[misc]
    def __init__(self, job: dict[str, Any]) -> None:
        self.waiting = set(job["hosts"])
        self._merge = job["merge"]
        self._complaints: dict[str, bytes] = {}

    def ev_read(self, worker: Any, node: str, sname: str, msg: bytes) -> None:
        if sname == "stderr":
            self._complaints[str(node)] = msg
        if node in self.waiting:
            send("output", str(node), STDOUT if self._merge or sname == "stdout" else STDERR, msg + b"\n")

    def ev_hup(self, worker: Any, node: str, rc: int) -> None:
        complaint = self._complaints.get(str(node), b"").decode(errors="replace")
        if rc == _SSH_FAILED and complaint:
            self.finish(str(node), None, complaint, True)
        else:
            self.finish(str(node), rc, "", False)

    def finish(self, name: str, *outcome: object) -> None:
        if name in self.waiting:
            self.waiting.remove(name)
            send("result", name, *outcome)


def _worker_class(gateways: dict[str, list[str]]) -> type:
    """ClusterShell's own ssh options would be passed on to the gateways, where our files do not exist."""

    class GatewayClient(SshClient):  # type: ignore[misc]
        def _build_cmd(self) -> tuple[list[str], Any]:
            (program, *arguments), environment = super()._build_cmd()
            return [program, *gateways.get(str(self.key), []), *arguments], environment

    return type("GatewayWorker", (WorkerSsh,), {"SHELL_CLASS": GatewayClient})


def work() -> None:
    job = read_job()
    os.environ.setdefault("CLUSTERSHELL_GW_PYTHON_EXECUTABLE", "python3")
    os.environ.pop("PYTHONPATH", None)  # ClusterShell would pass it on.
    gateways, targets = NodeSet.fromlist(job["gateways"]), NodeSet.fromlist(job["hosts"])
    task = task_self()
    for kept in ("stdout_msgtree", "stderr_msgtree"):
        task.set_default(kept, False)
    task.set_default("auto_tree", True)
    task.set_default("distant_worker", _worker_class(job["gateways"]))
    task.set_info("connect_timeout", max(1, round(job["connect_timeout"])))
    if job["fanout"]:
        task.set_info("fanout", job["fanout"])
    if behind := targets - gateways:
        graph = TopologyGraph()
        graph.add_route(NodeSet(_ROOT), gateways)
        graph.add_route(gateways, behind)
        task.topology = graph.to_tree(_ROOT)
    users = {user for _, _, user, *_ in job["hosts"].values()}
    if len(users) > 1:
        return send("error", "", "through gateways, all nodes must be reached as one user", "")
    task.set_info("ssh_user", users.pop())
    command = in_sh(_WATCHED.format(command=shlex.quote(job["command"]), merge="2>&1" * job["merge"]))
    reporter = _Reporter(job)
    worker = task.shell(
        command, nodes=targets, handler=reporter, timeout=job["timeout"], stderr=True, tree=bool(behind)
    )
    problem = "no gateway could be reached"
    try:
        with contextlib.suppress(KeyboardInterrupt):
            task.run()
    except Exception as error:  # ClusterShell's errors have no common base.
        problem = f"{problem}, or one failed: {error}"
    for name in worker.iter_keys_timeout():
        reporter.finish(str(name), None, f"timed out after {job['timeout']:g} s", False)
    for name in sorted(reporter.waiting):
        reporter.finish(name, None, f"{problem}; gateways need ClusterShell for python3", False)
    return None
