"""The production /opt/apps, and the ledger of what was published into it."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from clustertool.errors import ClustertoolError
from clustertool.jails.paths import by_descriptor, folder_below, locked, remove_tree
from clustertool.jails.payload import Payload
from clustertool.jails.settings import APPS, read_record, write_record

_LEDGER = ".clustertool"
_MODULES = "modulefiles"


class Published(NamedTuple):
    package: str
    release: str
    digest: str  # empty while it is being installed
    jail: str
    restricted: bool
    by: str
    time: float
    files: list[str]
    folders: list[str]

    def signs_of_use(self) -> set[str]:
        """A job's PATH names the folder of a program, which the package need not list as its own."""
        holding = set(map(os.path.dirname, self.files))
        # Everybody's MODULEPATH has these, whatever they have loaded.
        paths = {path for path in (*self.folders, *holding) if os.path.basename(path) not in ("", _MODULES)}
        return {f"{APPS}/{path}" for path in (*self.files, *paths)}


class Production:
    """No link below `top` is ever followed, whoever made it."""

    def __init__(self, top: Path, ledger: Path) -> None:
        self._top = top
        self._ledger = ledger
        self.stage = ledger / "stage"
        self.packages = _read_ledger(ledger)

    def check_room(self, incoming: dict[str, Payload], jail: str) -> None:
        """Refuses what would overwrite, or go inside, anything but the packages that it replaces."""
        replaced = [each for name, each in self.packages.items() if name in incoming]
        old_files = {path for each in replaced for path in each.files}
        old_folders = _with_parents((path for each in replaced for path in each.folders), old_files)
        others = [each for name, each in self.packages.items() if name not in incoming]
        holders = {path: each.package for each in others for path in each.files}
        foreign = {path: each for each in others if each.jail != jail for path in each.folders}
        for name, payload in incoming.items():
            for path in payload.files:
                if holders.setdefault(path, name) != name:
                    raise ClustertoolError(f"{name}: {APPS}/{path} belongs to {holders[path]}")
        for name, payload in incoming.items():
            folders = _with_parents(payload.folders, payload.files)
            for path in sorted(folders):
                if path in holders:
                    raise ClustertoolError(f"{name}: {APPS}/{path} is a file or link of {holders[path]}")
                if path in foreign:
                    raise ClustertoolError(f"{name}: {APPS}/{path} belongs to the jail {foreign[path].jail}")
                if path not in old_files and self._kind(path) not in (None, stat.S_IFDIR):
                    raise ClustertoolError(f"{name}: {APPS}/{path} is there already, and is not a folder")
            for path in payload.files.keys() - old_files:
                if self._kind(path) is not None and not self._holds_only(path, old_files, old_folders):
                    raise ClustertoolError(
                        f"{name}: {APPS}/{path} is there already, and was not published from a jail",
                        "root can move it away",
                    )

    def install(self, incoming: list[tuple[Published, Payload]], readers: int | None) -> None:
        """Files appear by renaming, so a running program keeps the old ones. `readers` is a group's ID."""
        new_files = {path for _, payload in incoming for path in payload.files}
        new_folders = _with_parents((path for _, each in incoming for path in each.folders), new_files)
        finished = []
        for record, payload in incoming:
            old = self.packages.get(record.package, record)
            # Versions share their module's folder, which stays the jail's until the last of them goes.
            alike = (each for each in self.packages.values() if each.restricted == record.restricted)
            published = {path for each in (old, *alike) for path in each.folders}
            # Any other folder that was there before stays the site's, with its mode.
            folders = [path for path in payload.folders if path in published or self._kind(path) is None]
            finished.append(record._replace(files=sorted(payload.files), folders=sorted(folders)))
            # Should this be cut short, the ledger has every file that may be there.
            both = {
                "files": sorted({*old.files, *payload.files}),
                "folders": sorted({*old.folders, *folders}),
            }
            self._record(record._replace(digest="", **both))  # type: ignore[arg-type]
        for record in finished:
            begun = self.packages[record.package]
            self._delete(set(begun.files) - new_files, set(begun.folders) - new_folders)
        for record in finished:
            for path in record.folders:
                with folder_below(self._top, path, create=True) as folder:
                    os.fchown(folder, 0, readers or 0)
                    os.fchmod(folder, 0o755 if readers is None else 0o750)
        moves = {path: staged for _, payload in incoming for path, staged in payload.files.items()}
        # Modules come last, so that none can be loaded before its program is whole.
        for path in sorted(moves, key=lambda path: _MODULES in path.split("/")):
            self._move(moves[path], path, readers)
        for record in finished:
            self._record(record)

    def remove(self, package: Published) -> None:
        self._record(package._replace(digest=""))
        self._delete(package.files, package.folders)
        (self._ledger / f"{package.package}.json").unlink()

    def _record(self, package: Published) -> None:
        write_record(self._ledger / f"{package.package}.json", package._asdict())
        self.packages[package.package] = package

    def _move(self, staged: Path, path: str, readers: int | None) -> None:
        if readers is not None and not staged.is_symlink():
            os.chown(staged, 0, readers)
            staged.chmod(staged.stat().st_mode & 0o750)
        above, name = os.path.split(path)
        with folder_below(self._top, above, create=True) as folder:
            os.rename(staged, name, dst_dir_fd=folder)

    def _delete(self, files: Iterable[str], folders: Iterable[str]) -> None:
        for path in files:
            above, name = os.path.split(path)
            with suppress(FileNotFoundError, NotADirectoryError), folder_below(self._top, above) as folder:
                os.unlink(name, dir_fd=folder)
        # Module paths stay, as they are in people's MODULEPATH; so does any folder that is not empty.
        for path in sorted(_with_parents(folders, files), reverse=True):
            above, name = os.path.split(path)
            if name != _MODULES:
                with suppress(OSError), folder_below(self._top, above) as folder:
                    os.rmdir(name, dir_fd=folder)

    def _holds_only(self, path: str, files: set[str], folders: set[str]) -> bool:
        """Whether it is a folder that deleting these takes away."""
        if path not in folders or self._kind(path) != stat.S_IFDIR or os.path.basename(path) == _MODULES:
            return False
        with folder_below(self._top, path) as folder:
            inside = [f"{path}/{name}" for name in os.listdir(folder)]
        return all(each in files or self._holds_only(each, files, folders) for each in inside)

    def _kind(self, path: str) -> int | None:
        above, name = os.path.split(path)
        try:
            with folder_below(self._top, above) as folder:
                return stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None


@contextmanager
def open_production(top: Path) -> Iterator[Production]:
    """One publisher at a time, on whichever node."""
    top.mkdir(parents=True, exist_ok=True)
    if not os.access(top, os.W_OK):
        hint = f"this node must be among the `writers` of {top}"
        raise ClustertoolError(f"root can't write to {top} on {os.uname().nodename}", hint)
    with folder_below(top, _LEDGER, create=True) as folder:
        if os.fstat(folder).st_uid != 0:
            raise ClustertoolError(f"{top / _LEDGER} is not root's", "if it is on NFS, is root squashed?")
        os.fchmod(folder, 0o700)
        with locked(by_descriptor(folder) / "lock", waiting="another publish"):
            production = Production(top, by_descriptor(folder))
            remove_tree(production.stage)
            production.stage.mkdir()
            try:
                yield production
            finally:
                remove_tree(production.stage)


def published_in(top: Path) -> list[Published]:
    return list(_read_ledger(top / _LEDGER).values())


def _read_ledger(ledger: Path) -> dict[str, Published]:
    return {path.stem: Published(**read_record(path)) for path in sorted(ledger.glob("*.json"))}


def _with_parents(folders: Iterable[str], files: Iterable[str]) -> set[str]:
    lowest = {*folders, *map(os.path.dirname, files)}
    return {str(each) for path in map(PurePosixPath, lowest) for each in (path, *path.parents)} - {"."}
