"""Which nodes and users play which part in a run, and which built-in checks apply."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from clustertool.model.cluster import Cluster, Node
from clustertool.model.load import load_cluster
from clustertool.model.selection import select_names, select_nodes
from clustertool.render.views.slurm import SlurmView

SAMPLE = 4
PREFERRED_USERS = "verify"


class Scope:
    def __init__(self, cluster: Cluster, selection: str | None) -> None:
        self.cluster = cluster
        self.selected = [node.name for node in select_nodes(cluster, selection)]
        self._selected = set(self.selected)
        self.site_folder: Path = cluster.directory.absolute() / "verify"
        self.controller = SlurmView(cluster, {}).controller
        everyone = (*self._members("boot"), *self._members("sdb"), *self._members("eslogin"), *cluster.nodes)
        self.clock_references = list(dict.fromkeys(everyone))[:SAMPLE]
        self.logins = sorted(self._members("eslogin"), key=lambda name: name not in self._selected)
        # Selecting only a login node must still try something from it, and the other way round.
        from_login = bool(self._chosen("eslogin"))
        self.job_nodes = self._chosen("compute") or self._members("compute") * from_login
        self.route_targets = list(dict.fromkeys(self._chosen("sdb") + self._chosen("compute")))
        self.routes_are_sampled = not self.route_targets and len(self._members("compute")) > SAMPLE
        if not self.route_targets and from_login:
            compute = self._members("compute")
            self.route_targets = self._members("sdb") + compute[:: -(-len(compute) // SAMPLE) or 1]
        self.route_sources = [
            login for login in self._chosen("eslogin") or self.logins if set(self.route_targets) - {login}
        ]
        can_log_in = [
            name for name, user in cluster.users.items() if Path(user.shell).name not in ("nologin", "false")
        ]
        can_log_in.sort(key=lambda name: (cluster.users[name].admin, not name.startswith(PREFERRED_USERS)))
        self.job_owner = next(iter(can_log_in), "root")
        self.ordinary_users = [name for name in can_log_in if not cluster.users[name].admin]

    def _members(self, group: str) -> list[str]:
        return [node.name for node in self.cluster.groups[group]]

    def _chosen(self, group: str) -> list[str]:
        return [name for name in self._members(group) if name in self._selected]

    @property
    def witnesses(self) -> list[str]:
        """The nodes that checks of any other node turn to."""
        return self.clock_references + self._members("sdb")[:1]

    @property
    def involved(self) -> list[str]:
        return list(dict.fromkeys(self.selected + self.witnesses + self.logins + self.route_targets))

    @cached_property
    def inapplicable(self) -> dict[str, str]:
        """{built-in check: why it does not apply}."""
        slurm = [(self.controller, "there is no Slurm (no sdb node)")]
        login = [(self.logins, "there is no login node")]
        job = [*slurm, *login, (self.job_nodes, "no login or compute node is selected to run a job")]
        needs: dict[str, list[tuple[object, str]]] = {
            "routes": [*login, (self.route_sources, "no route from a login node leads to these nodes")],
            "munge": [*slurm],
            "clock": [(len(self.cluster.nodes) > 1, "there is only one node")],
            "job": [*job],
            "job_ssh_admits_owner": [*job, (self.ordinary_users, "there is no user but admins")],
            "job_ssh_refuses_others": [*job, (self.ordinary_users[1:], "it takes two users, not admins")],
        }
        lacking = {check: [why for met, why in each if not met] for check, each in needs.items()}
        return {check: reasons[0] for check, reasons in lacking.items() if reasons}

    @cached_property
    def _untrimmed(self) -> Cluster:
        return load_cluster(self.cluster.path) if self.cluster.target == "lab" else self.cluster

    def marked(self, selection: str) -> set[str]:
        """A marker may name nodes that the lab leaves out."""
        return select_names(self._untrimmed.nodes, self._untrimmed.groups, selection)

    def node(self, name: str) -> Node:
        return self.cluster.nodes[name]
