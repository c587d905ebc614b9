"""Turns node entries into nodes."""

from __future__ import annotations

import re

from clustertool.model import ranges
from clustertool.model.addresses import AddressBook
from clustertool.model.booting import find_boot_network
from clustertool.model.cluster import Node
from clustertool.model.inheritance import inherited_values, origin
from clustertool.model.macs import MacBook
from clustertool.model.problems import BadValueError, quoted
from clustertool.model.sections import ClusterFile
from clustertool.model.source import Source
from clustertool.model.values import HOST_LABEL

_HOST_NAME = re.compile(rf"(?![0-9]+$){HOST_LABEL}")
# Words that mean something else to the resolver, Slurm or Ansible.
_RESERVED_NAMES = ("localhost", "all", "default")


def too_many_nodes() -> tuple[str, str]:
    return f"the file describes more than {ranges.MAX_NODES:,} nodes", "check the ends of its ranges"


def count_nodes(source: Source) -> None:
    """Refuses too large a cluster before anything is expanded."""
    data = source.document.data
    entries = data.get("nodes") if isinstance(data, dict) else None
    total = 0
    for key in entries if isinstance(entries, dict) else ():
        try:
            total += ranges.count(key)
        except BadValueError:
            continue  # reported when the entry is expanded
        if total > ranges.MAX_NODES:
            raise source.problems.fatal(source.document.place("nodes", key), *too_many_nodes())


def find_compute_network(file: ClusterFile) -> str | None:
    """The network that most compute entries are on; among equals `compute`, else the first they list."""
    entries: dict[str, int] = {}
    for entry in file.nodes.values():
        if "compute" in entry.groups:
            for network in entry.addresses:
                entries[network] = entries.get(network, 0) + 1
    known = [network for network in entries if network in file.networks]
    return max(known, key=lambda network: (entries[network], network == "compute"), default=None)


class NodeBuilder:
    def __init__(self, source: Source, file: ClusterFile) -> None:
        self.source, self.file = source, file
        self.addresses = AddressBook(source, file.networks)
        self.macs = MacBook(source)
        self.compute_network = find_compute_network(file)
        self.nodes: dict[str, Node] = {}
        self.samples: list[Node] = []  # the first node of each entry, to check what all of them share
        self._entries: dict[str, str] = {}  # by lower-case name, as host names ignore case
        self._served: dict[str | None, tuple[str, ...]] = {}
        for point, each in file.storage.items():
            self._served[each.server] = (*self._served.get(each.server, ()), point)

    def build(self) -> None:
        for key in self.file.nodes:
            if names := self._claim_names(key):
                self._add_nodes(key, names)
        self.addresses.check_duplicates()
        if not self.source.is_dropped("nodes"):
            self.macs.check_leftovers(self.nodes)
        self._check_aliases()

    def _claim_names(self, key: str) -> list[str]:
        path = ("nodes", key)
        try:
            names = ranges.expand(key) if "[" in key or "," in key else [key]
            _check_host_names(names)
        except BadValueError as error:
            self.source.error(path, error.message, error.hint)
            self.source.drop(path)
            return []
        repeats: dict[str, list[str]] = {}
        for name in names:
            if earlier := self._entries.get(name.lower()):
                repeats.setdefault(earlier, []).append(name)
            else:
                self._entries[name.lower()] = key
        for earlier, repeated in repeats.items():
            place = self.source.document.place("nodes", earlier)
            message = f"the node {quoted(ranges.fold(repeated))} is named twice, first at {place}"
            self.source.error(path, message, "a node has one entry, and letter case doesn't tell names apart")
        return names

    def _add_nodes(self, key: str, names: list[str]) -> None:
        entry, values = self.file.nodes[key], inherited_values(self.file, key)
        if not entry.addresses and ("nodes", key, "addresses") not in self.source.damaged:
            self.source.error(("nodes", key), f"{key} has no address", "add `addresses: {NETWORK: ADDRESS}`")
        columns = {
            network: self.addresses.assign(("nodes", key, "addresses", network), network, first, names)
            for network, first in entry.addresses.items()
        }
        self.macs.assign(key, entry, names)
        bmc, bmc_addresses = values["bmc"], None
        if bmc and bmc.address:
            path = origin(self.file, key, "bmc") or ()
            bmc_addresses = self.addresses.assign(path, None, bmc.address, names, bmc)
        main = self.compute_network if self.compute_network in columns else next(iter(columns), None)
        if values["boot"] != "other":
            values["image"] = values["image"] or (*entry.groups, "default")[0]
            values["boot_network"] = find_boot_network(self.file, entry, self.compute_network)
        for index, name in enumerate(names):
            if bmc_addresses and index:
                values["bmc"] = bmc.model_copy(update={"address": bmc_addresses[index]})
            node = Node(
                name=name,
                groups=entry.groups,
                addresses={network: column[index] for network, column in columns.items()},
                address=columns[main][index] if main else "",
                mac=self.macs.mac(name),
                entry=key,
                virtual_login=entry.virtual_login,
                host=entry.host,
                serves=self._served.get(name, ()),
                **values,
            )
            self.nodes.setdefault(name, node)
            if index == 0:
                self.samples.append(node)

    def _check_aliases(self) -> None:
        """NAME-NETWORK names each address, and must not be another node's name or alias."""
        aliases: dict[str, Node] = {}
        reported = set()
        for node in self.nodes.values():
            for network in node.addresses:
                alias = f"{node.name}-{network}".lower()
                owner = aliases.setdefault(alias, node)
                other = self._entries.get(alias) or (owner.name.lower() != node.name.lower() and owner.entry)
                if other and (node.entry, other) not in reported:
                    reported.add((node.entry, other))
                    self.source.error(
                        ("nodes", node.entry, "addresses", network),
                        f"{alias} names {node.name}'s address on {network}, "
                        f"but also the node at {self.source.document.place('nodes', other)}",
                        "rename one of the nodes, or the network",
                    )


def _check_host_names(names: list[str]) -> None:
    for name in names:
        if not _HOST_NAME.fullmatch(name):
            hint = "use up to 63 letters, digits and -, without the domain"
            raise BadValueError(f"{quoted(name)} is not a valid host name", hint)
        if name.lower() in _RESERVED_NAMES:
            raise BadValueError(
                f"{name} can't be a node's name", "it means something else to Slurm or the resolver"
            )
