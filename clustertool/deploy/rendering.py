"""Rendering with no secret at hand and no node to ask."""

from __future__ import annotations

from collections.abc import Iterable

from clustertool.deploy.records import Records
from clustertool.model.cluster import Cluster, Node
from clustertool.render.renderer import Renderer
from clustertool.render.state import Known


def renderer_without_secrets(cluster: Cluster, records: Records, nodes: Iterable[Node]) -> Renderer:
    renderer = Renderer(cluster, Known(None, records.public_keys, dict(records.remembered), records.sizes))
    # Any node may declare a value that another uses; one node of each kind finds them all.
    renderer.use_defaults([*one_of_each_kind(cluster), *nodes])
    return renderer


def one_of_each_kind(cluster: Cluster) -> list[Node]:
    return list({(node.groups, node.os): node for node in reversed(cluster.nodes.values())}.values())
