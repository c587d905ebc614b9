"""The packages section, for one node."""

from __future__ import annotations

from clustertool.model.cluster import Cluster


class SoftwareView:
    def __init__(self, cluster: Cluster) -> None:
        self._packages = cluster.packages

    def repositories(self, os: str) -> list[dict[str, object]]:
        return [
            {
                "name": name,
                "url": each.url,
                "suite": each.suite,
                "components": each.components,
                "key_text": each.key_text,
            }
            for name, each in self._packages.repositories.items()
            if not each.os or os in each.os
        ]

    def packages(self, groups: tuple[str, ...]) -> list[str]:
        install = self._packages.install
        return list(dict.fromkeys(name for group in ("all", *groups) for name in install.get(group, ())))
