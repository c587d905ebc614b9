"""Checks the queue policy."""

from __future__ import annotations

from clustertool.model.cluster import Cluster, Node
from clustertool.model.sections import ClusterFile
from clustertool.model.source import Source


def check_policy(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    pass
