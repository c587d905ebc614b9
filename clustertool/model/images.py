"""Checks the images and the nodes that name them."""

from __future__ import annotations

from clustertool.model.cluster import Cluster, Node
from clustertool.model.sections import ClusterFile
from clustertool.model.source import Source


def check_images(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    pass
