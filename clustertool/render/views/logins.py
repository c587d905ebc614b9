"""The brokers of each node, and the settings that a broker runs on."""

from __future__ import annotations

import json
from typing import Any

from clustertool.model.cluster import Cluster
from clustertool.model.logins import broker_node, brokers_on, class_of, shared_volumes
from clustertool.model.sections.logins import Broker, Resources, Volume
from clustertool.render.views.kubernetes import KubernetesView

# What changes too often to be in an image. Slurm's commands need munge's socket, and never its key.
_FOR_SLURM = ("/etc/slurm", "/run/munge")
_FOR_SSH = ("/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_config.d", "/usr/local/libexec/clustertool/is-admin")


class LoginsView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        podman = (each for each in cluster.logins.brokers.values() if each.backend == "podman")
        self._kubernetes = KubernetesView(cluster)
        self.nodes = {*(broker_node(cluster, broker).name for broker in podman), *self._kubernetes.hosts}

    def brokers(self, node: str) -> list[str]:
        in_pods = self._kubernetes.brokers if node in self._kubernetes.hosts else ()
        return [*brokers_on(self._cluster, node), *in_pods]

    def podman_brokers(self, node: str) -> list[str]:
        return list(brokers_on(self._cluster, node))

    def units(self, node: str, only: str | None = None) -> list[str]:
        return [f"clustertool-broker-{name}" for name in self.podman_brokers(node) if only in (None, name)]

    def settings_json(self, name: str) -> str:
        return json.dumps(self.settings(name), indent=1) + "\n"

    def settings(self, name: str) -> dict[str, Any]:
        """What clustertool.logins.settings reads."""
        cluster = self._cluster
        broker = cluster.logins.brokers[name]
        made_of = class_of(cluster, broker)
        resources = cluster.logins.resources.get(made_of.resources or "") or Resources.model_construct()
        limit = resources.limit.model_dump(exclude_none=True)
        return {
            "format": 1,
            "broker": name,
            "port": broker.port,
            "audience": broker.audience and broker.audience.model_dump(),
            "sshd": broker.settings,
            "shells": sorted({user.shell for user in cluster.users.values()}),
            "backend": broker.backend,
            "backend_settings": {},
            "class_name": broker.class_,
            "image": made_of.image,
            "volumes": [
                {**volume.model_dump(), "source": volume.source or volume.path}
                for volume in self._volumes(broker)
            ],
            "limit": limit,
            "request": limit | resources.request.model_dump(exclude_none=True),
            "timeouts": made_of.timeouts.model_dump(),
            "tolerations": [each.model_dump(exclude_none=True) for each in made_of.tolerations],
            **(self._kubernetes.settings(name) if name in self._kubernetes.brokers else {}),
        }

    def _volumes(self, broker: Broker) -> list[Volume]:
        cluster = self._cluster
        made_of = class_of(cluster, broker)
        own = (*_FOR_SSH, *(_FOR_SLURM if cluster.groups["sdb"] else ()))
        volumes = {path: Volume.model_construct(path=path, read_only=True) for path in own}
        for point, volume in shared_volumes(cluster, broker_node(cluster, broker)).items():
            if made_of.storage is None or point in made_of.storage:
                volumes[point] = volume
        volumes |= {
            volume.path: volume for volume in map(cluster.logins.volumes.__getitem__, made_of.volumes)
        }
        return [volumes[path] for path in sorted(volumes)]
