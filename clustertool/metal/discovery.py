"""Pairs the machines seen booting with nodes, and writes their MACs into the nodes' tables."""

from __future__ import annotations

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from clustertool.deploy.boot_server import BootServer, Stranger
from clustertool.errors import ClustertoolError, UsageError
from clustertool.model.cluster import Cluster, Node
from clustertool.model.load import load_with_source
from clustertool.model.mac_table import with_macs
from clustertool.model.ranges import fold
from clustertool.model.selection import select_nodes
from clustertool.node import entries
from clustertool.node.failure import Failure

Pairs = dict[str, Stranger]  # by node
_POLL_SECONDS = 1


def choose_nodes(cluster: Cluster, selection: str, replace: bool) -> list[Node]:
    selected = select_nodes(cluster, selection)
    booted = [node for node in selected if node.boot != "other"]
    if not booted:
        names = fold(node.name for node in selected)
        raise UsageError(f"we do not boot {names}", "give them `boot: ram`, `nfs` or `disk`")
    nodes = [node for node in booted if replace or not node.mac]
    if not nodes:
        names = fold(node.name for node in booted)
        raise UsageError(f"no MAC is missing in {names}", "for a new mainboard or card, add --replace")
    return nodes


def pair(nodes: Sequence[Node], strangers: Sequence[Stranger]) -> Pairs:
    """Each machine in turn takes the first free node that has its network and architecture."""
    free: dict[tuple[str | None, bool], deque[tuple[int, Node]]] = defaultdict(deque)
    for number, node in enumerate(nodes):
        free[node.boot_network, node.arch == "aarch64"].append((number, node))
    taken = {}
    for stranger in strangers:
        is_arm = stranger.firmware.endswith("aarch64")
        if queues := [queue for network in stranger.networks if (queue := free[network, is_arm])]:
            taken[min(queues, key=lambda queue: queue[0][0]).popleft()[1].name] = stranger
    return {node.name: taken[node.name] for node in nodes if node.name in taken}


def find_pairs(
    server: BootServer, nodes: Sequence[Node], macs: Sequence[str], wait: float, report: Callable[[str], None]
) -> tuple[Pairs, list[Stranger]]:
    """Also returns the machines left over. `macs`, if any, says which to take, and in what order."""
    if len(macs) > len(nodes) or len(set(macs)) < len(macs):
        raise UsageError("--mac names a MAC twice, or more MACs than there are nodes to take them")
    deadline = time.monotonic() + wait
    pairs: Pairs = {}
    while True:
        seen = {stranger.mac: stranger for stranger in server.strangers()}
        strangers = [seen[mac] for mac in macs if mac in seen] if macs else list(seen.values())
        before, pairs = pairs, pair(nodes, strangers)
        for name in (name for name in pairs if wait and name not in before):
            report(f"{pairs[name].mac} has appeared, and would be {name}")
        if len(pairs) == len(macs or nodes) or time.monotonic() >= deadline:
            break
        time.sleep(_POLL_SECONDS)
    taken = {stranger.mac for stranger in pairs.values()}
    if unusable := [mac for mac in macs if mac not in taken]:
        raise ClustertoolError(
            f"{', '.join(unusable)}: not seen booting where these nodes boot, or already a node's",
            "`clustertool discover` lists the machines seen",
        )
    if not pairs:
        raise ClustertoolError(
            f"no machine that could be {fold(node.name for node in nodes)} has been seen booting",
            "switch them on, one after another, set to boot from the network; --wait SECONDS waits for them",
        )
    spare = [stranger for stranger in strangers if stranger.mac not in taken]
    if any(node.mac for node in nodes) and (len(pairs) < len(nodes) or pair(nodes, spare)):
        raise ClustertoolError(
            "--replace needs exactly one new machine for each node",
            "select only the nodes that were repaired, and name their machines with --mac",
        )
    return pairs, spare


class MacTables:
    """The tables of these nodes. Whatever would keep them from being written is refused at once."""

    def __init__(self, cluster: Cluster, nodes: Sequence[Node]) -> None:
        loaded = load_with_source(cluster.path)
        if loaded.cluster.target != cluster.target:
            raise UsageError("the lab's MACs don't belong in the table of real machines", "leave out --lab")
        self._cluster = cluster
        self._table_of: dict[str, str] = {}
        for node in nodes:
            entry = loaded.file.nodes[node.entry]
            if not entry.macs:
                place = loaded.source.document.place("nodes", node.entry)
                raise UsageError(
                    f"{place}: {node.entry} has no table for `discover` to write",
                    "edit its `mac`; `clustertool discover` lists the machines seen"
                    if entry.mac
                    else "add `macs: macs.csv` to it; a new table needs only the line name,mac",
                )
            self._table_of[node.name] = os.path.normpath(entry.macs)

    def write(self, pairs: Pairs) -> list[str]:
        """Returns the files written."""
        by_table: dict[str, dict[str, str]] = defaultdict(dict)
        for name, stranger in pairs.items():
            by_table[self._table_of[name]][name] = stranger.mac
        targets: dict[str, entries.Entry | None] = {}
        for table, macs in by_table.items():
            path = os.path.realpath(self._cluster.directory / table)
            found = entries.read(path)
            if not found or found.content != self._cluster.inputs[table]:
                raise ClustertoolError(f"{table} was edited meanwhile, so nothing was written", "try again")
            written = found.holding(with_macs((targets.get(path) or found).content, table, macs))
            if os.geteuid():  # Only root can give a file away.
                written.uid = os.geteuid()
                written.gid = written.gid if written.gid in os.getgroups() else os.getegid()
            targets[path] = written
        try:
            entries.replace(targets)
        except Failure as error:
            raise ClustertoolError(f"cannot write {error}") from None
        return list(by_table)
