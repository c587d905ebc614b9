"""The hosts of brokers on Kubernetes, and what the lab runs in their place."""

from __future__ import annotations

from clustertool.model.cluster import Cluster, Node
from clustertool.model.sections.logins import Broker, Logins
from clustertool.model.source import KeyPath, Source

KUBERNETES = "kubernetes"
_HOSTS = ("logins", KUBERNETES, "hosts")
_KEPT_PORTS = range(20_000, 32_768)  # instances', and Kubernetes' node ports


def kubernetes_brokers(logins: Logins) -> dict[str, Broker]:
    return {name: each for name, each in logins.brokers.items() if each.backend == KUBERNETES}


def kubernetes_hosts(cluster: Cluster) -> list[Node]:
    """The lab may have left some out."""
    named = cluster.logins.kubernetes.hosts
    return [node for node in cluster.groups["eslogin"] if (node.name in named if named else _can_host(node))]


def on_podman(logins: Logins) -> Logins:
    """The lab has no Kubernetes, and so none of its volumes either."""
    foreign = {name for name, volume in logins.volumes.items() if volume.kubernetes}
    classes = {
        name: each.model_copy(update={"volumes": tuple(one for one in each.volumes if one not in foreign)})
        for name, each in logins.classes.items()
    }
    brokers = {name: each.model_copy(update={"backend": "podman"}) for name, each in logins.brokers.items()}
    return logins.model_copy(update={"brokers": brokers, "classes": classes})


def _can_host(node: Node) -> bool:
    return "eslogin" in node.groups and node.boot not in ("ram", "nfs") and not node.virtual_login


def check_hosts(source: Source, cluster: Cluster) -> None:
    for index, name in enumerate(() if source.has_lost_nodes() else cluster.logins.kubernetes.hosts):
        is_known = source.check_reference((*_HOSTS, index), "node", name, cluster.nodes, ("nodes",))
        if is_known and not _can_host(cluster.nodes[name]):
            hint = "name nodes of the group eslogin that have a disk and are no virtual login"
            source.error((*_HOSTS, index), f"{name} can't host instances", hint)


def checked_hosts(source: Source, cluster: Cluster, path: KeyPath, broker: Broker, node: Node) -> list[Node]:
    """The nodes on which the broker takes its port."""
    if broker.backend != KUBERNETES:
        for key in {"replicas", "service"} & broker.model_fields_set:
            source.error((*path, key), f"only a broker with `backend: {KUBERNETES}` has `{key}`")
        return [node]
    hosts = kubernetes_hosts(cluster)
    if node.name not in (host.name for host in hosts):
        message = f"{node.name}, the broker's node, is not in logins.kubernetes.hosts"
        source.error((*path, "node"), message, "name one of those under `node`")
    elif (broker.replicas or 0) > len(hosts):
        message = f"each of {broker.replicas} replicas needs a host of its own, and there are {len(hosts)}"
        source.error((*path, "replicas"), message)
    if broker.port in _KEPT_PORTS:
        message = f"ports {_KEPT_PORTS[0]} to {_KEPT_PORTS[-1]} of Kubernetes hosts are kept for pods"
        source.error((*path, "port"), message)
    return hosts
