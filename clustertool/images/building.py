"""Makes a name stand for the image that its blueprint describes, building as little as it can."""

from typing import Literal, NamedTuple

from clustertool.images.blueprint import Blueprint
from clustertool.images.bootable import Manifest, make_image, require_squashfs
from clustertool.images.host import Report
from clustertool.images.installer import Versions
from clustertool.images.layers import open_layers
from clustertool.images.store import Store
from clustertool.images.tree import Tree, versions_in


class Outcome(NamedTuple):
    name: str
    id: str
    result: Literal["built", "unchanged", "reused"]
    previous: str | None
    packages: dict[str, tuple[str | None, str | None]]  # versions before and after, where they differ


def build(name: str, blueprint: Blueprint, store: Store, report: Report, *, refresh: bool = False) -> Outcome:
    """The caller holds the store's lock. The current image's versions are kept, whoever built it."""
    stored = [each for each in store.listing() if each["name"] == name]
    current = next((each for each in stored if each["current"]), None)
    before: Versions = current["packages"] if current else {}

    def twin(versions: Versions) -> Manifest | None:
        alike = (
            each for each in stored if (each["inputs"], each["packages"]) == (blueprint.inputs, versions)
        )
        return max(alike, key=lambda each: each["current"], default=None)

    image = None if refresh else twin(before)
    if image is None:
        require_squashfs()
        same_request = bool(current and current["inputs"]["packages"] == blueprint.inputs["packages"])
        with open_layers(report) as layers:
            tree = Tree(blueprint, layers, report)
            packages = tree.packages(before, same_request=same_request, refresh=refresh)
            if (image := twin(versions_in(packages))) is None:
                image, folder = make_image(name, blueprint, tree, packages, layers, report)
                report(f"Storing {name}@{image['id']} in {store.place}")
                store.add(image, folder)
    if image is current:
        return Outcome(name, image["id"], "unchanged", image["id"], {})
    store.set_current(image["id"])
    changes = package_difference(before, image["packages"]) if current else {}
    return Outcome(
        name,
        image["id"],
        "reused" if image in stored else "built",
        current["id"] if current else None,
        changes,
    )


def package_difference(old: Versions, new: Versions) -> dict[str, tuple[str | None, str | None]]:
    return {
        name: (old.get(name), new.get(name))
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    }


def describe_difference(changes: dict[str, tuple[str | None, str | None]]) -> list[str]:
    return [
        f"  ~ {name} {old} -> {new}" if old and new else f"  + {name} {new}" if new else f"  - {name} {old}"
        for name, (old, new) in changes.items()
    ]
