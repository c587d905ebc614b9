"""Starts the lab with the packages that the cluster's roles ask for."""

from __future__ import annotations

from collections.abc import Callable

from clustertool.lab import lifecycle
from clustertool.model.cluster import Cluster
from clustertool.workflows.export import offline_renderer


def start_lab(cluster: Cluster, report: Callable[[str], None]) -> None:
    lifecycle.up(cluster, packages_by_os(cluster), report)


def packages_by_os(cluster: Cluster) -> dict[str, set[str]]:
    nodes = list(cluster.nodes.values())
    renderer = offline_renderer(cluster, nodes)
    packages: dict[str, set[str]] = {node.os: set() for node in nodes}
    for node in nodes:
        names = (package for role in renderer.bundle(node) for package in role.packages)
        packages[node.os].update(name.partition("=")[0] for name in names if not name.endswith("-"))
    return packages
