"""Kickstart files for EL nodes."""

from __future__ import annotations

import json
from functools import cached_property

from clustertool import resources
from clustertool.model import disks
from clustertool.model.cluster import Cluster, Node
from clustertool.node.install import layout


class KickstartView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @cached_property
    def names(self) -> list[str]:
        nodes = self._cluster.nodes.values()
        return [node.name for node in nodes if node.os == "el9" and (node.boot == "disk" or node.disk)]

    @cached_property
    def chooser(self) -> str:
        return (resources.PACKAGE / "node/install/choice.py").read_text()

    def criteria(self, name: str) -> str:
        return json.dumps(disks.criteria(self._cluster.nodes[name]))

    def partitions(self, name: str) -> list[str]:
        node = self._cluster.nodes[name]
        lines = []
        for each in layout.in_disk_order(disks.partitions(node)):
            size = f"--size={each.mib}" if each.mib else f"--size={layout.smallest_mib(each.place)} --grow"
            if each.place == layout.EFI:
                lines.append(f"part {each.place} --fstype=efi {size}")
            elif each.place != layout.BIOS:
                options = f" --fsoptions={','.join(each.options)}" * bool(each.options)
                lines.append(f"part {each.place} --fstype={each.type} {size}{options}")
            elif node.arch in (None, "x86_64"):
                lines.append(f"part biosboot --fstype=biosboot {size}")
        return lines

    def network(self, name: str) -> str:
        node = self._cluster.nodes[name]
        network = self._cluster.networks[_main_network(node)]
        words = [
            f"--device={node.mac or 'link'} --bootproto=static --ip={node.addresses[network.name]}",
            f"--netmask={network.subnet.netmask}",
            *([f"--gateway={network.gateway}"] if network.gateway else []),
            *([f"--mtu={network.mtu}"] if network.mtu else []),
            f"--hostname={name} --nodns --onboot=yes",
        ]
        return " ".join(words)


def _main_network(node: Node) -> str:
    return node.boot_network or next(name for name, each in node.addresses.items() if each == node.address)
