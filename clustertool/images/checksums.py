"""Checksums of an image's inputs. Every plan wants them, so those of large files are remembered."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from clustertool.deploy.records import write_state
from clustertool.errors import UsageError
from clustertool.images.host import digest, read_if_present
from clustertool.model.cluster import Cluster

FORMAT = 1
LARGE = 4 << 20
_NOT_INPUTS = (".git", "__pycache__", ".gitkeep")


def paths_below(folder: Path) -> Iterator[Path]:
    """In order, parents first; links are not followed."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name not in _NOT_INPUTS:
            yield path
            if not path.is_symlink():
                yield from paths_below(path)


def mode_of(path: Path) -> int:
    """Only what Git keeps of it, since the rest depends on who checked it out."""
    return 0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644


class Checksums:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def of_file(self, path: Path) -> str:
        if not path.is_file():
            raise UsageError(f"{path}: there is no such file")
        status = path.stat()
        if status.st_size < LARGE:
            return hashlib.sha256(path.read_bytes()).hexdigest()
        stored = json.loads(read_if_present(self._cluster.state_dir / "checksums.json") or "{}")
        known = stored["files"] if stored.get("format") == FORMAT else {}
        stamp = [status.st_ino, status.st_size, status.st_ctime_ns]
        if known.get(str(path), [])[:-1] != stamp:
            with path.open("rb") as file:
                known[str(path)] = [*stamp, hashlib.file_digest(file, "sha256").hexdigest()]
            write_state(
                self._cluster, "checksums.json", json.dumps({"format": FORMAT, "files": known}).encode()
            )
        return str(known[str(path)][-1])

    def of_folder(self, folder: Path) -> str:
        """What its notes and package lists say is no part of it."""
        paths = (path for path in paths_below(folder) if path.parent != folder or not _is_text_about(path))
        parts = [repr((str(path.relative_to(folder)), self._describe(path))) for path in paths]
        # A build follows these two links. Any other stays a link, in the image or in setup.sh's view.
        if (script := folder / "setup.sh").is_symlink():
            parts.append(self.of_file(script))
        if (files := folder / "files").is_symlink():
            parts += (
                repr((str(each.relative_to(files)), self._describe(each))) for each in paths_below(files)
            )
        return digest(*parts)

    def _describe(self, path: Path) -> str:
        if path.is_symlink():
            return f"link {os.readlink(path)}"
        return "folder" if path.is_dir() else f"{mode_of(path)} {self.of_file(path)}"


def _is_text_about(path: Path) -> bool:
    return path.name in ("README.md", "recipe.yml", "packages.yml")
