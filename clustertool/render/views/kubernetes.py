"""What a broker on Kubernetes is told of its hosts, and which node deploys its objects."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from clustertool.model.cluster import Cluster
from clustertool.model.kubernetes import kubernetes_brokers, kubernetes_hosts
from clustertool.model.logins import broker_node, shared_volumes
from clustertool.model.sections.kubernetes import VAULT

FOLDER = "/etc/clustertool/kubernetes"
_FROM_VAULT = "/var/lib/clustertool/kubeconfig"  # Not in /etc, which replicas see.
_SSSD_SOCKETS = "/var/lib/sss/pipes"


class KubernetesView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.brokers = list(kubernetes_brokers(cluster.logins))
        self.hosts = [node.name for node in kubernetes_hosts(cluster)] if self.brokers else []
        self.uses_vault = cluster.logins.kubernetes.kubeconfig == VAULT
        self.kubeconfig = _FROM_VAULT if self.uses_vault else cluster.logins.kubernetes.kubeconfig

    def deployed_from(self, node: str) -> list[str]:
        brokers = self._cluster.logins.brokers
        return [name for name in self.brokers if broker_node(self._cluster, brokers[name]).name == node]

    def namespace(self, broker: str) -> str:
        """A label of at most 63 characters."""
        return f"uai-{self._cluster.name.replace('_', '-')[:34]}-{broker}"

    def settings(self, name: str) -> dict[str, Any]:
        """What takes the place of a podman broker's settings."""
        broker = self._cluster.logins.brokers[name]
        has_own_key = "hostkey" in map(str.lower, broker.settings)
        return {
            "sshd": broker.settings if has_own_key else {**broker.settings, "HostKey": f"{FOLDER}/host_key"},
            "backend_settings": {
                "namespace": self.namespace(name),
                "kubeconfig": self.kubeconfig,
                "node": broker_node(self._cluster, broker).name,
                "hosts": self.hosts,
                "replicas": broker.replicas or len(self.hosts),
                "service": broker.service.model_dump(),
                "folders": self._folders(name),
            },
        }

    def _folders(self, name: str) -> list[str]:
        """What sshd reads to let users in, beyond /usr and /etc: any of these may hold homes."""
        cluster = self._cluster
        shared = shared_volumes(cluster, broker_node(cluster, cluster.logins.brokers[name]))
        wanted = {"/home", *shared, *[_SSSD_SOCKETS] * bool(cluster.ldap)}
        return sorted(path for path in wanted if wanted.isdisjoint(map(str, PurePosixPath(path).parents)))
