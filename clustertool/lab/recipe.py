"""The recipe in images/lab, and where what is made from it is cached."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from clustertool.errors import UsageError
from clustertool.resources import IMAGES


@dataclass(frozen=True)
class Recipe:
    os: str
    suite: str
    packages: frozenset[str]
    folder: Path

    @property
    def cache(self) -> Path:
        return Path(os.environ.get("CLUSTERTOOL_CACHE") or "/var/cache/clustertool").absolute() / self.os

    @property
    def pool(self) -> Path:
        return self.cache / "pool"

    @property
    def fingerprint(self) -> str:
        files = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return digest(
            self.os, *(f"{path.relative_to(self.folder)}\0{path.read_text('utf-8')}" for path in files)
        )


def load_recipe(os_name: str) -> Recipe:
    folder = IMAGES / "lab"
    recipe = yaml.safe_load((folder / "recipe.yml").read_text("utf-8"))
    if os_name not in recipe["suites"]:
        raise UsageError(
            f"the lab has no image for {os_name}", f"it can stand in for {' and '.join(recipe['suites'])}"
        )
    return Recipe(os_name, recipe["suites"][os_name], frozenset(recipe["packages"]), folder)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
