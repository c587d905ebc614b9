"""Reads cluster.yml as an Ansible inventory."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin

from clustertool.deploy.inventory import Inventory, inventory_of_cluster
from clustertool.errors import ClustertoolError

DOCUMENTATION = """
name: clustertool
short_description: Nodes and groups from cluster.yml
description: Gives each node its groups, its vars and its route. No value is templated again.
"""


def _read(path: Path) -> Inventory:
    if path.suffix == ".json":  # Written by a clustertool that has read the file already.
        inventory: Inventory = json.loads(path.read_bytes())
        return inventory
    from clustertool.fanout.reach import hosts_for
    from clustertool.model.load import load_cluster
    from clustertool.model.rehearsal import rehearse

    cluster = load_cluster(path)
    cluster = rehearse(cluster) if cluster.target == "lab" else cluster
    return inventory_of_cluster(cluster, hosts_for(cluster))


class InventoryModule(BaseInventoryPlugin):  # type: ignore[misc]
    NAME = "clustertool"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".yml", ".yaml", "/inventory.json"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            found = _read(Path(path))
        except ClustertoolError as error:
            raise AnsibleParserError(str(error)) from None
        for name, variables in (*found["hosts"].items(), ("all", found["vars"])):
            if name != "all":
                inventory.add_host(name, "all")
            for key, value in variables.items():
                inventory.set_variable(name, key, value)
        for group, names in found["groups"].items():
            inventory.add_group(group)
            for name in names:
                inventory.add_host(name, group)
