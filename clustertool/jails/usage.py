"""Which running jobs use which paths of /opt/apps."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from clustertool.errors import ClustertoolError
from clustertool.node import squeue

_SECONDS = 30
_AT_ONCE = 64
# The nodes run only roles/jail_usage's program for this key.
_SSH = (
    *("ssh", "-F", "/dev/null", "-T", "-l", "root", "-i", "/etc/clustertool/jail_usage_key"),
    *("-oIdentitiesOnly=yes", "-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "-oConnectTimeout=10"),
)


def jobs_using(paths: Collection[str]) -> list[str]:
    """Describes each such job. Raises unless Slurm and every node with a job have answered."""
    rows = squeue.parse(_ask("squeue", "sh", "-c", squeue.QUERY))
    spans = sorted({nodes for _, _, nodes in rows})
    # One argument can hold only so much.
    lists = (",".join(spans[start : start + 200]) for start in range(0, len(spans), 200))
    busy = {
        node for each in lists for node in _ask("scontrol", "scontrol", "show", "hostnames", each).split()
    }
    found: dict[str, str] = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for node, jobs in zip(sorted(busy), pool.map(_ask_node, sorted(busy))):
            for job, use in jobs.items():
                if path := next((path for path in use["paths"] if path in paths), None):
                    found.setdefault(job, f"job {job} of {use['user']} uses {path} on {node}")
    return list(found.values())


def _ask_node(node: str) -> dict[str, dict[str, list[str]]]:
    try:
        jobs: dict[str, dict[str, list[str]]] = json.loads(_ask(node, *_SSH, "--", node, "false"))["jobs"]
    except (ValueError, KeyError, TypeError):
        raise ClustertoolError(f"{node} gave an answer that can't be read") from None
    return jobs


def _ask(whom: str, *command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise ClustertoolError(f"{whom} did not answer in {_SECONDS} seconds") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ClustertoolError(f"{whom} did not answer: {said or f'status {done.returncode}'}")
    return done.stdout.decode(errors="replace")
