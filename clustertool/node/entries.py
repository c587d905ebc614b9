"""Reads and atomically replaces single entries of the file system."""

from __future__ import annotations

import os
import stat

from clustertool.node.failure import Failure

try:  # The same function as hashlib's, without the cost of loading OpenSSL.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b


class Entry:
    """A file, link or directory. A link's content is its target."""

    def __init__(self, kind: str, content: bytes, mode: int, uid: int, gid: int) -> None:
        self.kind = kind
        self.content = content
        self.mode = mode
        self.uid = uid
        self.gid = gid

    def holding(self, content: bytes) -> Entry:
        return Entry(self.kind, content, self.mode, self.uid, self.gid)


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=16).hexdigest()


def read(path: str) -> Entry | None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISREG(status.st_mode):
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            kind, content = "file", file.read()
    elif stat.S_ISLNK(status.st_mode):
        kind, content = "link", os.readlink(os.fsencode(path))
    elif stat.S_ISDIR(status.st_mode):
        kind, content = "directory", b""
    else:
        raise Failure(f"{path} is a device, socket or pipe, which is never replaced")
    return Entry(kind, content, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)


def missing_parents(path: str) -> list[str]:
    """Outermost first."""
    parent = os.path.dirname(path)
    return [] if os.path.lexists(parent) else [*missing_parents(parent), parent]


def make_parents(path: str) -> None:
    for parent in missing_parents(path):
        os.makedirs(parent, exist_ok=True)
        os.chmod(parent, 0o755)


def create(path: str, entry: Entry, *, durable: bool = False) -> None:
    """Never writes through a link, and never lets a secret be readable on the way."""
    make_parents(path)
    if entry.kind == "link":
        os.symlink(entry.content, os.fsencode(path))
        os.lchown(path, entry.uid, entry.gid)
        return
    if entry.kind == "directory":
        os.makedirs(path, 0o700, exist_ok=True)
        handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    else:
        handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        unwritten = memoryview(entry.content)
        while unwritten:
            unwritten = unwritten[os.write(handle, unwritten) :]
        os.fchown(handle, entry.uid, entry.gid)
        os.fchmod(handle, entry.mode)
        if durable:
            os.fsync(handle)
    finally:
        os.close(handle)


def discard(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def beside(path: str) -> str:
    """The leading dot hides it from the globs that read folders such as sshd_config.d."""
    folder, name = os.path.split(path)
    return f"{folder}/.{name[:200]}.clustertool-new"


def replace(targets: dict[str, Entry | None]) -> None:
    """Writes every new file before it renames any, so that a full disk leaves all the old ones."""
    written = []
    try:
        for path, entry in sorted(targets.items()):
            if entry and entry.kind == "directory":
                if not os.path.isdir(path) or os.path.islink(path):
                    discard(path)
                create(path, entry)
            elif entry:
                discard(beside(path))
                written.append(path)
                create(beside(path), entry, durable=True)
        for path in written:
            os.replace(beside(path), path)
    except OSError as error:
        for unused in written:
            discard(beside(unused))
        raise Failure(f"{path}: {error.strerror}") from None
    for path in sorted((path for path, entry in targets.items() if entry is None), reverse=True):
        if os.path.isdir(path) and not os.path.islink(path):
            remove_if_empty(path)
        else:
            discard(path)
    for folder in {os.path.dirname(path) for path in targets}:
        _sync(folder)


def remove_if_empty(folder: str) -> bool:
    if os.path.isdir(folder) and not os.listdir(folder) and not os.path.ismount(folder):
        os.rmdir(folder)
    return not os.path.lexists(folder)


def write_private(path: str, content: bytes) -> None:
    replace({path: Entry("file", content, 0o600, os.geteuid(), os.getegid())})


def _sync(folder: str) -> None:
    if os.path.isdir(folder):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
