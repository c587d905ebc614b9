"""Builds and tries RPMs in a jail. Files go in and out through the stdin and stdout of a session."""

from __future__ import annotations

import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from clustertool.errors import ClustertoolError, UsageError
from clustertool.jails.door import Door, Refused
from clustertool.jails.settings import SHARE

_PLAIN_NAME = re.compile(r"[^./\0][^/\0]*")
_SPEC_BYTES = 4 << 20


class Build(NamedTuple):
    door: Door
    jail: str
    spec: Path
    compiler: str | None
    mpi: str | None
    defines: Sequence[str]

    def show(self) -> str:
        """The spec with its macros expanded."""
        with self._step("show", {}) as output:
            return output.read().decode(errors="replace")

    def run(self, source_folder: Path | None, out: Path) -> list[Path]:
        if not os.access(out, os.W_OK):
            raise UsageError(f"{out} is not a folder that you can write to", "name one with --out")
        beside = self.spec.absolute().parent
        folders = (
            [source_folder] if source_folder else [beside, beside / "SOURCES", beside.parent / "SOURCES"]
        )
        sources = {name: self._find_source(name, folders) for name in named_sources(self.show())}
        with self._step("build", sources) as output:
            return _save_rpms(output, out)

    def _find_source(self, name: str, folders: list[Path]) -> Path:
        for folder in folders:
            if (folder / name).is_file():
                return folder / name
        raise UsageError(
            f"{self.spec} needs {name}, which is not in {' or '.join(map(str, folders))}",
            "put it there, or name its folder with --sources; nothing is downloaded",
        )

    @contextmanager
    def _step(self, step: str, sources: dict[str, Path]) -> Iterator[IO[bytes]]:
        if self.spec.stat().st_size > _SPEC_BYTES:
            raise UsageError(f"{self.spec} is over {_SPEC_BYTES >> 20} MiB, so it is no spec file")
        files = {f"SPECS/{path.name}": path for path in self.spec.parent.glob("*.inc")}
        files |= {f"SOURCES/{name}": path for name, path in sources.items()}
        arguments = [step, self.spec.name, self.compiler or "", self.mpi or "", *self.defines]
        with _run_script(
            self.door, self.jail, "build", arguments, {**files, f"SPECS/{self.spec.name}": self.spec}
        ) as output:
            yield output


def install(door: Door, jail: str, rpms: Sequence[Path]) -> None:
    """Unpacks RPMs into the jail's own /opt/apps, with no more than the caller's rights there."""
    with _run_script(door, jail, "install", [], {f"{n}/{path.name}": path for n, path in enumerate(rpms)}):
        pass


def named_sources(expanded_spec: str) -> list[str]:
    """rpmbuild looks for what follows the last slash, also in a URL."""
    values = re.findall(
        r"^[ \t]*(?:source|patch)\d*[ \t]*:[ \t]*(\S+)", expanded_spec, re.IGNORECASE | re.MULTILINE
    )
    for block in re.findall(r"^%(?:source|patch)list[ \t]*\n((?:(?!%).*\n)*)", expanded_spec, re.MULTILINE):
        values += [
            line.strip() for line in block.splitlines() if line.strip() and not line.lstrip().startswith("#")
        ]
    names = dict.fromkeys(value.rpartition("/")[2] for value in values)
    for name in names:
        if not _PLAIN_NAME.fullmatch(name):
            raise UsageError(f"the source {name!r} has no plain file name")
    return list(names)


@contextmanager
def _run_script(
    door: Door, jail: str, script: str, arguments: list[str], files: dict[str, Path]
) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as made:
        with tarfile.open(fileobj=given, mode="w", dereference=True) as archive:
            for name, path in files.items():
                archive.add(path, name, recursive=False)
        given.seek(0)
        if status := door.enter(
            jail, ["/bin/bash", str(SHARE / script), *arguments], stdin=given, stdout=made
        ):
            raise Refused(2 if status == 2 else 1)
        made.seek(0)
        yield made


def _save_rpms(stream: IO[bytes], out: Path) -> list[Path]:
    """A clone's owner decides what its programs send, so only plain RPM files are taken."""
    saved = []
    with tarfile.open(fileobj=stream) as archive:
        for member in archive:
            name = os.path.basename(member.name)
            content = archive.extractfile(member) if member.isreg() else None
            if content and name.endswith(".rpm") and _PLAIN_NAME.fullmatch(name):
                with tempfile.NamedTemporaryFile(dir=out, prefix=".", delete=False) as draft:
                    shutil.copyfileobj(content, draft)
                os.chmod(draft.name, member.mode & 0o644)
                saved.append(Path(draft.name).replace(out / name))
    if not saved:
        raise ClustertoolError("the build made no RPM", "the spec needs a %files section")
    return sorted(saved)
