"""Asks the node that keeps a cluster's launch records."""

from __future__ import annotations

import json
from typing import Any

from clustertool.errors import ClustertoolError, UsageError
from clustertool.model.cluster import Cluster
from clustertool.usage.keeper import PROGRAM
from clustertool.usage.query import Query
from clustertool.workflows.changes import fleet_of

NOT_FOUND = 127


def ask_cluster(cluster: Cluster, query: Query) -> dict[str, Any]:
    if not (cluster.slurm.launch_records and cluster.groups["sdb"]):
        hint = "set `launch_records: true` under `slurm` and deploy, or give --sacct or --records"
        raise UsageError(f"{cluster.name} collects no launch records", hint)
    name = cluster.groups["sdb"][0].name
    with fleet_of(cluster) as fleet:
        (done,) = fleet.run(
            [name], f"{PROGRAM} --answer", stdin=json.dumps(query._asdict()).encode(), sudo=True
        )
    if done.status != 0:
        cause = done.error or done.stderr.decode(errors="replace").strip()
        raise ClustertoolError(f"{name}: {cause}", "deploy first" * (done.status == NOT_FOUND))
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer
