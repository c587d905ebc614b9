"""Shell startup."""

from __future__ import annotations

from clustertool.model.cluster import Cluster


class StartupView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def applies(self, role: str, name: str, groups: tuple[str, ...]) -> bool:
        return False
