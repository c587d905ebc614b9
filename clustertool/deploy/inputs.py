"""Everything that a deploy is made from: the cluster file, the files it names, and the site's roles."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clustertool.deploy.diffs import Edit
from clustertool.errors import UsageError
from clustertool.model.cluster import Cluster

MAX_BYTES = 512 << 20
_NOT_INPUTS = (".git", "__pycache__")


def blob_name(content: bytes) -> str:
    """What Git calls a file with this content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Inputs:
    files: dict[str, bytes]

    @classmethod
    def of(cls, cluster: Cluster) -> Inputs:
        files, size = dict(cluster.inputs), 0
        for role in {role for roles in cluster.roles.values() for role in roles}:
            for path in files_below(cluster.directory / "roles" / role):
                size += path.stat().st_size
                if size > MAX_BYTES:
                    hint = "the history keeps a copy of them; ship large files as packages"
                    raise UsageError(f"{path}: the site's roles hold over {MAX_BYTES >> 20} MiB", hint)
                files[str(path.relative_to(cluster.directory))] = path.read_bytes()
        return cls(dict(sorted(files.items())))

    @cached_property
    def blobs(self) -> dict[str, str]:
        return {name: blob_name(content) for name, content in self.files.items()}

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(repr(self.blobs).encode()).hexdigest()[:24]

    def to_archive(self) -> bytes:
        import tarfile

        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=3) as archive:
            for name, content in self.files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return buffer.getvalue()

    @classmethod
    def from_archive(cls, data: bytes) -> Inputs:
        import tarfile

        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            members = ((member.name, archive.extractfile(member)) for member in archive if member.isfile())
            return cls({name: file.read() for name, file in members if file})

    def differences_to(self, later: Inputs) -> dict[str, list[str]]:
        """A diff of each file that differs. Ordinary roles may hold secrets, so theirs are only named."""
        both = {**self.files, **later.files}
        found = {}
        for name in sorted(name for name in both if self.files.get(name) != later.files.get(name)):
            old, new = (inputs.files.get(name, b"") for inputs in (self, later))
            is_ordinary = name.startswith("roles/") and f"roles/{name.split('/')[1]}/state.yml" not in both
            edit = Edit.between(old.decode(errors="replace"), new.decode(errors="replace"))
            found[name] = ["(differs)"] if is_ordinary or b"\0" in old + new else list(edit.lines())
        return found

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            path = folder / name
            if not path.resolve().is_relative_to(folder.resolve()):
                raise UsageError(f"the recorded input {name!r} lies outside the cluster's folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name not in _NOT_INPUTS]
        paths = (Path(parent, name) for name in names if name not in _NOT_INPUTS)
        yield from (path for path in paths if path.is_file())
