"""Where protected data and its log lie, and whether anything else would give it away."""

from __future__ import annotations

from clustertool.model.cluster import Cluster, Node
from clustertool.model.logins import broker_node
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.protected import Host, Protected
from clustertool.model.source import KeyPath, Source
from clustertool.model.storage import overlap
from clustertool.model.virtual_logins import login_group

# Where a container that runs jobs has the file systems, out of users' sight, for want of NFS.
CONTAINER_SOURCES = "/root/.protected"
_USERS_NODES = {"eslogin", "compute"}
_CLEANED = ("/tmp", "/var/tmp")  # by the epilog


def log_host(cluster: Cluster) -> str:
    """The lab may have left the declared node out; the default one then stands in."""
    return cluster.audit.host if cluster.audit.host in cluster.nodes else cluster.keeper


def virtual_logins(cluster: Cluster, name: str) -> tuple[Node, ...]:
    return cluster.groups.get(login_group(name), ())


def job_nodes(cluster: Cluster, name: str) -> set[str]:
    """The nodes whose prolog may mount that file system."""
    partitions = cluster.slurm.partitions
    return {node for each in cluster.protected[name].partitions for node in partitions[each].nodes}


def check_protected(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    if source.has_lost_nodes():
        return
    for node in samples:
        _check_login(source, cluster, node)
    for name, each in cluster.protected.items():
        _check_people(source, cluster, name, each)
        _check_place(source, cluster, name, each)
        _check_job_nodes(source, cluster, name, each)
    for name, broker in cluster.logins.brokers.items() if cluster.groups["eslogin"] else ():
        if (node := broker_node(cluster, broker)).virtual_login:
            message = f"a broker on {node.name} would let users in without a one-time code"
            source.error(("logins", "brokers", name), message, "name another login node under `node`")
    if cluster.protected and not cluster.notify and not source.is_dropped("notify"):
        hint = "add `notify: {mail: {to: ADDRESS, relay: HOST}}`, or a webhook"
        source.error(("protected",), "nobody would hear of a failed mount or a stopped audit", hint)
    host, path = cluster.audit.host, ("audit", "host")
    if host and source.check_reference(path, "node", host, cluster.nodes, ("nodes",)):
        _check_service_node(source, path, cluster.nodes[host], "keep the audit log")
        if cluster.nodes[host].boot in ("ram", "nfs"):
            source.error(path, f"{host} has no disk, so it can't keep the audit log", "choose another node")


def _check_people(source: Source, cluster: Cluster, name: str, each: Protected) -> None:
    path, slurm = ("protected", name), cluster.slurm
    if not cluster.ldap:
        source.check_reference(
            (*path, "group"), "user group", each.group, cluster.user_groups, ("user_groups",)
        )
    for key, kind, known in (
        ("partitions", "partition", slurm.partitions),
        ("accounts", "account", slurm.accounts),
    ):
        for item in getattr(each, key):
            source.check_reference((*path, key), kind, item, known, ("slurm", key))
    if bool(each.partitions) != bool(each.accounts) and path not in source.damaged:
        source.error(path, "a job needs both a partition and an account", "give both lists, or neither")
    if not virtual_logins(cluster, name) and not each.submit_anywhere:
        hint = f"add a node with `virtual_login: {name}`"
        source.problems.warn(source.document.place(*path), f"nobody can reach {each.mount}", hint)


def _check_place(source: Source, cluster: Cluster, name: str, each: Protected) -> None:
    path, folder = ("protected", name), each.path or each.mount
    if each.server in cluster.nodes:
        _check_service_node(source, (*path, "server"), cluster.nodes[each.server], f"hold {each.mount}")
    for point, other in cluster.storage.items():
        if other.groups == (login_group(name),):
            continue
        shares_disk = other.server == each.server and overlap(other.path or point, folder)
        if shares_disk or overlap(point, each.mount):
            message = f"{each.mount} overlaps {point}, which other nodes mount"
            source.error((*path, "mount"), message, "give it a folder of its own")
    for user, account in cluster.users.items():
        if overlap(account.home, each.mount):
            source.error((*path, "mount"), f"{each.mount} overlaps the home of {user}", "choose another")
            break


def _check_job_nodes(source: Source, cluster: Cluster, name: str, each: Protected) -> None:
    path = ("protected", name, "partitions")
    if not each.partitions or not cluster.slurm.partitions.keys() >= set(each.partitions):
        return
    nodes = job_nodes(cluster, name)
    if login := next((node.name for node in cluster.groups["eslogin"] if node.name in nodes), None):
        message = f"{login} is a login node too, where a key alone would reach {each.mount} during a job"
        source.error(path, message, "leave it out of the partition's `nodes`")
    for point in filter(cluster.storage.__contains__, _CLEANED):
        message = f"the epilog would delete the user's new files in {point}, which is shared"
        source.error(path, message, "mount that file system elsewhere")


def _check_service_node(source: Source, path: KeyPath, node: Node, task: str) -> None:
    if not _USERS_NODES.isdisjoint(node.groups):
        source.error(path, f"users log in to {node.name}, so it can't {task}", "choose a service node")


def _check_login(source: Source, cluster: Cluster, node: Node) -> None:
    path = ("nodes", node.entry)
    if not node.virtual_login:
        if node.host and not source.is_dropped(*path, "virtual_login"):
            source.error((*path, "host"), "only a virtual login has a host", "add `virtual_login: NAME`")
        if group := next((g for g in map(login_group, cluster.protected) if g in node.groups), None):
            source.error((*path, "groups"), f"{group} can't be listed as a group", "use `virtual_login`")
        return
    source.check_reference(
        (*path, "virtual_login"),
        "protected file system",
        node.virtual_login,
        cluster.protected,
        ("protected",),
    )
    if group := next((each for each in ("boot", "sdb", "compute") if each in node.groups), None):
        source.error((*path, "groups"), f"a virtual login can't be in {group}", "give it a node of its own")
    if node.boot in ("ram", "nfs"):
        message = f"{node.entry} has no disk, so its users' enrolments would be lost at every boot"
        source.error(path, message, "give it `boot: disk`")
    if node.host:
        _check_host(source, cluster, node, node.host)


def _check_host(source: Source, cluster: Cluster, guest: Node, declared: Host) -> None:
    path = ("nodes", guest.entry, "host")
    if guest.entry != guest.name:
        source.error(path, "a guest needs an entry of its own", "write one line for each")
    if guest.arch not in (None, "x86_64"):
        source.error(path, f"{guest.arch} guests can't be made", "leave `host` out, and provide the machine")
    if not source.check_reference(path, "node", declared.node, cluster.nodes, ("nodes",)):
        return
    host = cluster.nodes[declared.node]
    if host.virtual_login or host.boot in ("ram", "nfs") or "compute" in host.groups:
        source.error(path, f"{host.name} can't host a guest", "choose a service or login node with a disk")
    for network in guest.addresses.keys() - host.addresses.keys():
        message = f"{host.name} is not on {network}, so it can't connect {guest.name} to it"
        source.error(path, message, "give it an address there")
