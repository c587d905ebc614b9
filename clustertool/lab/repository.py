"""The flat apt repository that is a lab node's only source of packages."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from clustertool.images.archive import Archive, check_package_names, field, index_entry, site_files
from clustertool.images.host import (
    Report,
    digest,
    locked,
    make_shared_folder,
    read_if_present,
    write_if_changed,
)
from clustertool.lab.recipe import Recipe

MOUNT_POINT = "/.lab/packages"


@dataclass(frozen=True)
class Repository:
    """An index of one lab's own, over the pool that all labs share and copies of the site's files."""

    recipe: Recipe
    folder: Path

    @property
    def volumes(self) -> list[str]:
        return [
            f"--volume={self.folder}:{MOUNT_POINT}:ro",
            f"--volume={self.recipe.pool}:{MOUNT_POINT}/pool:ro",
        ]

    @property
    def site_index(self) -> Path:
        return self.folder / "site" / "Packages"

    def site_packages(self) -> set[str]:
        return {field(stanza, "Package") for stanza in self.site_index.read_text("utf-8").split("\n\n")} - {
            ""
        }

    def update(self, packages: Collection[str], site_folder: Path, report: Report) -> None:
        check_package_names(packages)
        wanted = sorted({*packages, *self.recipe.packages})
        files = site_files(site_folder, self.recipe.os)
        request = digest(
            *wanted, *(f"{file} {file.stat().st_size} {file.stat().st_ctime_ns}" for file in files)
        )
        stamp = self.folder / "request"
        if read_if_present(stamp) == request and self.recipe.pool.exists():
            return
        stamp.unlink(missing_ok=True)
        for folder in (self.folder, self.folder / "pool", self.site_index.parent):
            make_shared_folder(folder)
        site = [index_entry(file, self.site_index.parent) for file in files]
        write_if_changed(self.site_index, "\n\n".join(site) + "\n")
        with locked(self.recipe.cache / "lock", report, "another lab's download or image"):
            archive = Archive(self.recipe.os, self.recipe.suite, self.recipe.cache / "apt", report)
            debian = archive.fetch(wanted, self.site_index)
        write_if_changed(self.folder / "Packages", "\n\n".join(dict.fromkeys([*site, *debian])) + "\n")
        write_if_changed(stamp, request)
