"""Reads an RPM that nobody vouches for: rpm parses it without privilege, and root checks what comes out."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import stat
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import IO, NamedTuple

from clustertool.errors import UsageError
from clustertool.jails.settings import APPS, FIRST_ID, IDS

# No session has this ID, so nothing else can look into the parser's process.
_PARSER_ID = FIRST_ID + IDS
_TAGS = "%{NAME}\n%{VERSION}\n%{RELEASE}\n%{SHA256HEADER}\n%{SOURCERPM}\n%{BUILDHOST}\n"
_QUERY = ("rpm", "--query", "--package", "--nosignature", "--nomanifest")
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+~^-]{0,119}")
_STAMP = "clustertool jail "


class Payload(NamedTuple):
    """Paths are relative to /opt/apps. Each file or link waits, under a name of ours, to be moved there."""

    files: dict[str, Path]
    folders: list[str]


class Rpm(NamedTuple):
    package: str  # NAME-VERSION: versions stand side by side, and a new release replaces the old
    release: str
    digest: str
    built_in: str | None
    payload: Payload


def read_rpm(label: str, file: IO[bytes], stage: Path) -> Rpm:
    try:
        tags = _output(file, *_QUERY, f"--queryformat={_TAGS}", "/dev/stdin").split("\n")
        name, version, release, digest, source, stamp = tags[:6]
        if source == "(none)":
            raise UsageError("it is a source RPM", "publish the ones that are built from it")
        if not all(map(_WORD.fullmatch, (name, version, release))):
            raise UsageError("its name, version or release has characters that we don't take")
        if _output(file, *_QUERY, "--scripts", "--triggers", "--filetriggers", "/dev/stdin").strip():
            raise UsageError(
                "it has scriptlets or triggers, which are never run", "do their work in %install"
            )
        _output(file, "rpmkeys", "--checksig", "--nosignature", "/dev/stdin")
        with _start(file, subprocess.DEVNULL, "rpm2archive", "-") as converter:
            assert converter.stdout
            payload = stage_archive(converter.stdout, stage)
            converter.stdout.read()
        if converter.returncode:
            raise UsageError("rpm2archive can't unpack it")
    except UsageError as error:
        raise UsageError(f"{label}: {error.message}", error.hint) from None
    built_in = stamp.removeprefix(_STAMP) if stamp.startswith(_STAMP) else None
    return Rpm(f"{name}-{version}", release, digest, built_in, payload)


def stage_archive(stream: IO[bytes], stage: Path) -> Payload:
    stage = Path(tempfile.mkdtemp(dir=stage))
    payload = Payload({}, [])
    try:
        with tarfile.open(fileobj=stream, mode="r|*") as archive:
            for number, member in enumerate(archive):
                if member.isdir() and f"{APPS}/".startswith(f"{_absolute(member.name)}/"):
                    continue
                path = _below_apps(member.name)
                if path in payload.files:
                    raise UsageError(f"it has {APPS}/{path} twice")
                if member.isdir():
                    payload.folders.append(path)
                else:
                    _stage_member(archive, member, stage / str(number), payload)
                    payload.files[path] = stage / str(number)
    except tarfile.TarError as error:
        raise UsageError(f"its files can't be read: {error}") from None
    return payload


def _stage_member(archive: tarfile.TarFile, member: tarfile.TarInfo, staged: Path, payload: Payload) -> None:
    name = _absolute(member.name)
    if member.mode & (stat.S_ISUID | stat.S_ISGID):
        raise UsageError(f"{name} is setuid or setgid")
    if member.issym():
        staged.symlink_to(member.linkname)
    elif member.islnk():
        original = payload.files.get(_below_apps(member.linkname))
        if original is None or original.is_symlink():
            raise UsageError(f"{name} is a hard link to something that is not its own file")
        os.link(original, staged)
    elif member.isreg() and (content := archive.extractfile(member)):
        with staged.open("xb") as file:
            shutil.copyfileobj(content, file)
        staged.chmod(member.mode & 0o755)
        os.utime(staged, (member.mtime, member.mtime))
    else:
        raise UsageError(f"{name} is no file, folder or link")


def _absolute(name: str) -> str:
    return "" if name == "." else f"/{name.removeprefix('./').removeprefix('/')}"


def _below_apps(name: str) -> str:
    path = _absolute(name)
    if not path.isprintable() or posixpath.normpath(path) != path:
        raise UsageError(f"{path!r} is not a plain path")
    if not path.startswith(f"{APPS}/"):
        raise UsageError(f"{path} is outside {APPS}", "install into %{INSTALL_DIR} and %{MODULE_DIR}")
    if path.startswith(f"{APPS}/."):
        raise UsageError(f"{path}: hidden names at the top of {APPS} are reserved")
    return path.removeprefix(f"{APPS}/")


def _start(file: IO[bytes], errors: int, *command: str) -> subprocess.Popen[bytes]:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return subprocess.Popen(
        command,
        stdin=file,
        stdout=subprocess.PIPE,
        stderr=errors,
        user=_PARSER_ID,
        group=_PARSER_ID,
        extra_groups=[],
    )


def _output(file: IO[bytes], *command: str) -> str:
    process = _start(file, subprocess.PIPE, *command)
    output, errors = (each.decode(errors="replace") for each in process.communicate())
    if process.returncode:
        said = (output or errors).replace("/dev/stdin: ", "").strip().rpartition("\n")[2]
        raise UsageError(f"it is damaged: {said}" if said else "it is not an RPM")
    return output
