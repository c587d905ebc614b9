"""Which nodes depend on which image."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from clustertool.deploy.boot_server import Claim
from clustertool.errors import UsageError
from clustertool.model.cluster import Cluster
from clustertool.model.problems import quoted, suggest
from clustertool.model.ranges import fold

Manifests = Sequence[dict[str, Any]]


def lookup(images: Manifests, reference: str) -> dict[str, Any] | None:
    name, is_pinned, image = reference.partition("@")
    named = (each for each in images if each["name"] == name)
    return next((each for each in named if (each["id"] == image if is_pinned else each["current"])), None)


def find(images: Manifests, reference: str, place: str) -> dict[str, Any]:
    """By NAME, NAME@ID or a whole ID."""
    if found := lookup(images, reference) or next((each for each in images if each["id"] == reference), None):
        return found
    known = [
        *(each["name"] for each in images if each["current"]),
        *(f"{each['name']}@{each['id']}" for each in images),
    ]
    hint = suggest(reference, known, "see `clustertool image list`")
    raise UsageError(f"there is no image {quoted(reference)} in {place}", hint)


def uses(cluster: Cluster, images: Manifests, claims: Mapping[str, Claim]) -> dict[str, dict[str, str]]:
    """By image ID: the nodes that want it, are pinned or assigned to it, or run it.

    What is deployed counts as well as the file, which may be edited, or behind another admin's.
    """

    @cache
    def id_of(reference: str | None) -> str | None:
        return found["id"] if reference and (found := lookup(images, reference)) else None

    declared = {node.name: node.image for node in cluster.booted}
    nodes: dict[str, dict[str, list[str]]] = {}
    for name in {**declared, **{name: None for name, claim in claims.items() if claim.deployed}}:
        claim = claims.get(name, Claim())
        references = filter(None, {declared.get(name), claim.deployed})
        for how, image in (
            *(("pinned" if "@" in each else "wanted", id_of(each)) for each in references),
            ("assigned", id_of(claim.assigned)),
            ("running", claim.running),
        ):
            if image:
                nodes.setdefault(image, {}).setdefault(how, []).append(name)
    return {image: {how: fold(names) for how, names in ways.items()} for image, ways in nodes.items()}


def describe_uses(ways: Mapping[str, str]) -> str:
    return "; ".join(f"{how}: {nodes}" for how, nodes in ways.items())
