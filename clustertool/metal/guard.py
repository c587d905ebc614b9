"""Reasons not to cut a node's power."""

from __future__ import annotations

import re
import socket
from collections.abc import Sequence
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.model.cluster import Cluster, Node
from clustertool.model.ranges import expand, fold

SERVICES = {"boot": "a boot node, which the others depend on", "sdb": "the Slurm controller"}
JOBS_SHOWN = 5


def this_machine(cluster: Cluster, nodes: Sequence[Node]) -> set[str]:
    if cluster.target == "lab":  # Its nodes may mirror this machine's name and addresses.
        return set()
    name = socket.gethostname().partition(".")[0].lower()
    routes = Path("/proc/thread-self/net/fib_trie").read_text()
    addresses = set(re.findall(r"([0-9.]+)\n(?:\s+/.*\n)*?\s+/32 host LOCAL", routes))
    return {
        node.name
        for node in nodes
        if node.name.lower() == name or not addresses.isdisjoint(node.addresses.values())
    }


def refusals(cluster: Cluster, nodes: Sequence[Node]) -> list[str]:
    roles = {what: {n.name for n in nodes if group in n.groups} for group, what in SERVICES.items()}
    roles["the machine that this command runs on"] = this_machine(cluster, nodes)
    found = [f"{fold(names)} is {what}" for what, names in roles.items() if names]
    return found + _jobs(cluster, nodes) if nodes else []


def _jobs(cluster: Cluster, nodes: Sequence[Node]) -> list[str]:
    names = {node.name for node in nodes}
    if not cluster.groups["sdb"]:
        compute = fold(node.name for node in nodes if "compute" in node.groups)
        return [f"{compute} may have jobs: there is no sdb node to ask"] if compute else []

    from clustertool.deploy.jobs import query_jobs
    from clustertool.fanout.fleet import Fleet
    from clustertool.fanout.reach import hosts_for
    from clustertool.secrets.redaction import Redactor

    printable = Redactor(())
    try:
        with Fleet(hosts_for(cluster), cluster.deploy.connect_timeout) as fleet:
            # Jobs run on while their controller is stopped.
            jobs = query_jobs(fleet, cluster.groups["sdb"][0].name, printable, none_if_stopped=False)
        hit = {job: busy for job in jobs if (busy := names.intersection(expand(job.nodes)))}
    except ClustertoolError as error:
        return [f"{fold(names)} may have jobs: {error.message}"]
    if not hit:
        return []
    shown = [f"{job.id} ({job.user})" for job in list(hit)[:JOBS_SHOWN]]
    more = f" and {len(hit) - JOBS_SHOWN} more" * (len(hit) > JOBS_SHOWN)
    return [f"{fold(set().union(*hit.values()))} has running jobs: {', '.join(shown)}{more}"]
