"""The recipe in images/lab, and where what is made from it is cached."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from clustertool.errors import UsageError
from clustertool.images.host import cache_folder, digest
from clustertool.resources import IMAGES


@dataclass(frozen=True)
class Recipe:
    os: str
    suite: str
    packages: frozenset[str]
    folder: Path

    @property
    def cache(self) -> Path:
        return cache_folder() / self.os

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
