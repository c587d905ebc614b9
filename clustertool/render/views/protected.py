"""Who serves, mounts and audits each protected file system."""

from __future__ import annotations

import json
from functools import cache

from clustertool.model.cluster import Cluster, Mounter
from clustertool.model.protected import CONTAINER_SOURCES, job_nodes, log_host, virtual_logins
from clustertool.model.sections.protected import Protected
from clustertool.model.virtual_logins import login_group
from clustertool.render.views.ssh import SshView
from clustertool.render.views.storage import StorageView

MISSED_HEARTBEATS = 3


class ProtectedView:
    log_port = 20514  # SELinux lets rsyslog use this one.

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._storage = StorageView(cluster)
        self._job_nodes = {name: job_nodes(cluster, name) for name in cluster.protected}
        self._logins = [node.name for name in cluster.protected for node in virtual_logins(cluster, name)]
        self._jobs_json = cache(self._describe_for_jobs)
        self.log_host = log_host(cluster) if cluster.protected else None
        self.servers = {each.server for each in cluster.protected.values()}
        self.job_nodes = {node for nodes in self._job_nodes.values() for node in nodes}
        self.audited = {*self._logins, *self.servers, *self.job_nodes}

    def log_address(self, networks: tuple[str, ...]) -> str:
        host = self._cluster.nodes[self.log_host or ""]
        return next((host.addresses[name] for name in networks if name in host.addresses), host.address)

    def served_by(self, server: str) -> list[Protected]:
        return [each for each in self._cluster.protected.values() if each.server == server]

    def folders(self, server: str) -> list[str]:
        return [each.path or each.mount for each in self.served_by(server)]

    def has_heartbeat(self, name: str) -> bool:
        """Compute nodes have none: they are switched off at will."""
        return name in self.servers or name in self._logins

    @property
    def watch_json(self) -> str:
        expected = [f"{name} logins" for name in (*self._logins, *sorted(self.servers))]
        expected += [
            f"{server} {folder}" for server in sorted(self.servers) for folder in self.folders(server)
        ]
        patience = MISSED_HEARTBEATS * self._cluster.audit.heartbeat
        return json.dumps({"format": 1, "patience": patience, "expected": expected}, indent=1) + "\n"

    def jobs_json(self, name: str, node: Mounter) -> str:
        return self._jobs_json(tuple(key for key, nodes in self._job_nodes.items() if name in nodes), node)

    def _describe_for_jobs(self, names: tuple[str, ...], node: Mounter) -> str:
        described = []
        for name in names:
            each = self._cluster.protected[name]
            logins = virtual_logins(self._cluster, name)
            origins = [alias for login in logins for alias in SshView.names(login.name, login.addresses)]
            described.append(
                {
                    **each.model_dump(include={"mount", "group", "partitions", "accounts"}),
                    "origins": None if each.submit_anywhere else origins,
                    "how": self._mount_arguments(name, node),
                }
            )
        return json.dumps({"format": 1, "file_systems": described}, indent=1) + "\n"

    def _mount_arguments(self, name: str, node: Mounter) -> list[str]:
        if node.is_container:
            return ["-o", "bind,nosuid,nodev", f"{CONTAINER_SOURCES}/{name}"]
        mounts = self._storage.mounts(node._replace(groups=(login_group(name),)))
        mount = next(each for each in mounts if each.point == self._cluster.protected[name].mount)
        # With nofail, a missing export would pass for a mount.
        options = mount.options.replace(",nofail", "")
        return ["-t", mount.type, "-o", f"{options},retry=0", mount.what]
