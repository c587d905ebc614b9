"""Checks the images and the nodes that name them."""

from __future__ import annotations

from collections.abc import Iterable

from clustertool.model.cluster import Cluster, Node
from clustertool.model.inheritance import origin
from clustertool.model.sections import ClusterFile
from clustertool.model.source import Source


def members(cluster: Cluster, image: str, among: Iterable[Node] | None = None) -> list[Node]:
    """The nodes whose roles make the image."""
    groups = set(cluster.images[image].groups) if image in cluster.images else set()
    return [
        node
        for node in (cluster.nodes.values() if among is None else among)
        if node.boot != "other" and (node.image_name == image or not groups.isdisjoint(node.groups))
    ]


def image_names(cluster: Cluster) -> list[str]:
    named = {node.image_name or "" for node in cluster.booted}
    return sorted(named.union(name for name in cluster.images if members(cluster, name)))


def check_images(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    if source.has_lost_nodes():
        return
    named = {node.image_name or "" for node in samples if node.boot != "other"}
    for name, image in cluster.images.items():
        for group in image.groups:
            source.check_reference(
                ("images", name, "groups", group), "group", group, cluster.groups, ("groups",)
            )
        if not members(cluster, name, samples):
            hint = source.problems.suggest(
                name, named, "name it as nodes' `image`, or give it their `groups`"
            )
            source.problems.warn(
                source.document.place("images", name), f"no node boots the image {name}", hint
            )
        elif image.recipe and not (cluster.home / "images" / image.recipe).is_dir():
            hint = "it lies beside the cluster file"
            source.problems.warn(
                source.document.place("images", name, "recipe"),
                f"there is no folder images/{image.recipe}",
                hint,
            )
    for name in sorted(named.union(cluster.images)):
        kinds = {(node.os, node.arch or "x86_64"): node for node in reversed(members(cluster, name, samples))}
        if len(kinds) > 1:
            (kind, node), (other_kind, other) = list(kinds.items())[:2]
            source.error(
                origin(file, node.entry, "image") or ("nodes", node.entry),
                f"the image {name} can't be both {' '.join(other_kind)}, for {other.entry}, "
                f"and {' '.join(kind)}, for {node.entry}",
                "give one of them another `image`",
            )
