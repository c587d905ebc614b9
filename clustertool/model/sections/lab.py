"""The `lab` section."""

from __future__ import annotations

from typing import Literal

from clustertool.model import values as v
from clustertool.model.sections.base import Section


class Lab(Section):
    """How much of the cluster the lab starts, and what stands in for nodes that boot from the network."""

    nodes_per_range: v.Count = 2
    machines: Literal["containers", "qemu"] = "containers"
