"""The flat apt repository that is a lab node's only source of packages."""

import hashlib
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from clustertool.errors import ClustertoolError, UsageError
from clustertool.lab.archive import Archive, field
from clustertool.lab.host import Report, locked, make_shared_folder, read_if_present, run, write_if_changed
from clustertool.lab.recipe import Recipe, digest

MOUNT_POINT = "/.lab/packages"
PACKAGE_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")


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
        for name in packages:
            if not PACKAGE_NAME.fullmatch(name):
                raise UsageError(f"{name!r} is not the name of a Debian package")
        wanted = sorted({*packages, *self.recipe.packages})
        files = sorted([*site_folder.glob("*.deb"), *(site_folder / self.recipe.os).glob("*.deb")])
        request = digest(
            *wanted, *(f"{file} {file.stat().st_size} {file.stat().st_ctime_ns}" for file in files)
        )
        stamp = self.folder / "request"
        if read_if_present(stamp) == request and self.recipe.pool.exists():
            return
        stamp.unlink(missing_ok=True)
        for folder in (self.folder, self.folder / "pool", self.site_index.parent):
            make_shared_folder(folder)
        site = [self._add_site_file(file) for file in files]
        write_if_changed(self.site_index, "\n\n".join(site) + "\n")
        with locked(self.recipe.cache / "lock", report, "another lab's download or image"):
            debian = Archive(self.recipe, report).fetch(wanted, self.site_index)
        write_if_changed(self.folder / "Packages", "\n\n".join([*site, *debian]) + "\n")
        write_if_changed(stamp, request)

    def _add_site_file(self, file: Path) -> str:
        try:
            control = run("dpkg-deb", "--field", file).strip()
        except ClustertoolError as error:
            raise UsageError(f"{file}: not a Debian package: {error.message}") from None
        with file.open("rb") as content:
            checksum = hashlib.file_digest(content, "sha256").hexdigest()
        copy = self.site_index.with_name(f"{checksum}.deb")
        shutil.copyfile(file, copy)
        copy.chmod(0o644)
        return f"{control}\nFilename: site/{copy.name}\nSize: {copy.stat().st_size}\nSHA256: {checksum}"
