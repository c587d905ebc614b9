"""Keeps the boot node's images in step with the cluster file."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from clustertool.fanout.fleet import Fleet
from clustertool.model.cluster import Cluster
from clustertool.render.state import Bundle


def outdated(cluster: Cluster, fleet: Fleet, bundles: Mapping[str, Bundle] | None = None) -> list[str]:
    return []


def ensure_images(cluster: Cluster, fleet: Fleet, report: Callable[[str], None]) -> dict[str, str]:
    return {}
