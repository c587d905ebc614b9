"""The file system as a role will find it, once what is ours and stands in its way has gone.

A path can change its kind from one deploy to the next: our file `a` may give way to `a/b`, or the reverse.
"""

from __future__ import annotations

import os

from clustertool.node import entries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clustertool.node.journal import Journal
    from clustertool.node.wire import WantedRole


def _is_directory(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


class Disk:
    def __init__(self, known: Journal, roles: list[WantedRole]) -> None:
        self._directories = {
            file["path"] for role in roles for file in role["files"] if file["kind"] == "directory"
        }
        self._known = known
        self.obstacles: set[str] = set()

    def locate(self, path: str, kind: str) -> str:
        """A shared file or a directory that root, and not we, linked elsewhere stays linked."""
        if kind in ("block", "directory") and not self._is_our_link(path) and os.path.islink(path):
            return os.path.realpath(path) if os.lstat(path).st_uid == 0 else path
        return path

    def read(self, path: str, kind: str) -> entries.Entry | None:
        parent = path
        while parent := parent.rpartition("/")[0]:
            is_going = self._is_disposable(parent) or (
                parent in self._directories and self._is_our_link(parent)
            )
            if is_going and os.path.lexists(parent) and not _is_directory(parent):
                self.obstacles.add(parent)
                return None
        found = entries.read(path)
        if found and found.kind == "directory" and kind != "directory" and self._is_all_ours(path):
            self.obstacles.add(path)
            return entries.Entry("folder of ours", b"", found.mode, found.uid, found.gid)
        return found

    def clear_the_way(self) -> None:
        for path in self.obstacles:
            if _is_directory(path):
                import shutil

                shutil.rmtree(path)
            else:
                entries.discard(path)

    def _is_our_link(self, path: str) -> bool:
        return path in self._known.files and self._known.files[path]["notes"]["kind"] == "link"

    def _is_disposable(self, path: str) -> bool:
        owned = self._known.files.get(path)
        if not owned or owned["original"]:
            return False
        return owned["notes"]["kind"] in ("file", "link") and not owned["notes"]["keep"]

    def _is_all_ours(self, path: str) -> bool:
        if not _is_directory(path):
            return self._is_disposable(path)
        owned = self._known.files.get(path)
        we_made_it = path in self._known.made_folders or (
            owned and (owned["original"] or [""])[0] != "directory"
        )
        if not we_made_it or os.path.ismount(path):
            return False
        return all(self._is_all_ours(f"{path}/{name}") for name in os.listdir(path))
