"""The jails of each node."""

from __future__ import annotations

import json

from clustertool.model.cluster import Cluster
from clustertool.model.jails import jail_node, jail_nodes
from clustertool.model.sections.jails import Jail
from clustertool.render.views.people import ADMIN_GROUPS


class JailsView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.nodes = jail_nodes(cluster)
        self.ask_about_jobs = bool(cluster.groups["sdb"]) and any(
            jail.publishers != "nobody" for jail in cluster.jails.values()
        )

    def groups(self, node: str) -> list[str]:
        return list(dict.fromkeys(jail.group for jail in self._on(node).values()))

    def settings_json(self, node: str) -> str:
        jails = {
            name: {
                "group": jail.group,
                "binds": [
                    {"path": bind.path, "source": bind.source or bind.path, "read_only": bind.read_only}
                    for bind in jail.binds
                ],
                "restricted": jail.restricted,
                "publishers": self._publishing_groups(jail),
            }
            for name, jail in self._on(node).items()
        }
        return json.dumps({"format": 1, "has_slurm": self.ask_about_jobs, "jails": jails}, indent=1) + "\n"

    @staticmethod
    def _publishing_groups(jail: Jail) -> list[str]:
        return {"admins": ADMIN_GROUPS, "members": [jail.group], "nobody": []}[jail.publishers]

    def _on(self, node: str) -> dict[str, Jail]:
        return {
            name: jail for name, jail in self._cluster.jails.items() if jail_node(self._cluster, jail) == node
        }
