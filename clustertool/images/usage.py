"""Which nodes depend on which image."""

from collections.abc import Mapping, Sequence
from typing import Any

from clustertool.deploy.boot_server import BootState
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


def uses(cluster: Cluster, images: Manifests, states: Mapping[str, BootState]) -> dict[str, dict[str, str]]:
    """By image ID: the nodes that want it, are pinned or assigned to it, or run it."""
    references = {node.image for node in cluster.booted} | {state.assigned for state in states.values()}
    ids = {each: found["id"] for each in references if each and (found := lookup(images, each))}
    nodes: dict[str, dict[str, list[str]]] = {}
    for node in cluster.booted:
        state, reference = states.get(node.name, BootState()), node.image or ""
        for how, image in (
            ("pinned" if "@" in reference else "wanted", ids.get(reference)),
            ("assigned", ids.get(state.assigned or "")),
            ("running", state.running),
        ):
            if image:
                nodes.setdefault(image, {}).setdefault(how, []).append(node.name)
    return {image: {how: fold(names) for how, names in ways.items()} for image, ways in nodes.items()}


def describe_uses(ways: Mapping[str, str]) -> str:
    return "; ".join(f"{how}: {nodes}" for how, nodes in ways.items())
