"""Recipes: the built-in one of each family of distributions, and what a site's folder adds to it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustertool.model.problems import quoted, suggest
from clustertool.render.description import read_document
from clustertool.render.faults import fault, top_of
from clustertool.resources import IMAGES

_SITE_KEYS = ("packages", "exclude", "include")


@dataclass(frozen=True)
class Recipe:
    os: str
    arch: str
    family: str
    settings: dict[str, Any]  # the family's recipe.yml

    def packages_in(self, folder: Path) -> list[str]:
        """Those of its packages.yml that are for this OS and architecture."""
        path = folder / "packages.yml"
        lists = (read_document(path).data or {}) if path.exists() else {}
        keys = (self.family, self.os, f"{self.family}-{self.arch}")
        return [name for key in keys for name in lists.get(key, ())]


def load_recipe(os_name: str, arch: str) -> Recipe:
    family = os_name.rstrip("0123456789")
    return Recipe(os_name, arch, family, read_document(IMAGES / family / "recipe.yml").data)


def site_additions(folders: Collection[Path]) -> dict[str, list[str]]:
    """The lists of their recipe.yml files, joined."""
    found: dict[str, list[str]] = {key: [] for key in _SITE_KEYS}
    if misnamed := next(filter(Path.exists, (folder / "recipe.yaml" for folder in folders)), None):
        raise fault(top_of(misnamed), "this file would be ignored", "name it recipe.yml")
    for path in filter(Path.exists, (folder / "recipe.yml" for folder in folders)):
        document = read_document(path)
        keys = f"the keys are {', '.join(_SITE_KEYS)}"
        if not isinstance(document.data or {}, dict):
            raise fault(document.place(), "expected keys and values", keys)
        for key, items in (document.data or {}).items():
            if key not in _SITE_KEYS:
                raise fault(document.place(key), f"unknown key {quoted(key)}", suggest(key, _SITE_KEYS, keys))
            if not isinstance(items or [], list):
                raise fault(document.place(key), f"{key} must be a list")
            for index, item in enumerate(items or []):
                is_word = isinstance(item, str) and item.isprintable() and item.split() == [item]
                if not (is_word and (item[0].isalnum() if key == "packages" else item[0] == "/")):
                    kind = "a package name" if key == "packages" else "an absolute path with no spaces"
                    raise fault(document.place(key, index), f"{quoted(str(item))} is not {kind}")
                found[key].append(item)
    return found
