"""File operations for root in places where other people can make links, or mount things."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.node.mount_points import mount_point_in


@contextmanager
def opened(path: str | Path, flags: int, parent: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o644, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def folder_below(top: str | Path, path: str, *, create: bool = False) -> Iterator[int]:
    """Opens a folder without following any link below `top`."""
    flags = os.O_RDONLY | os.O_DIRECTORY
    with ExitStack() as stack:
        folder = stack.enter_context(opened(top, flags))
        reached = ""
        for part in filter(None, path.split("/")):
            reached += f"/{part}"
            try:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, 0o755, dir_fd=folder)
                folder = stack.enter_context(opened(part, flags | os.O_NOFOLLOW, folder))
            except OSError as error:
                error.filename = reached
                raise
        yield folder


def by_descriptor(descriptor: int) -> Path:
    """A path that keeps leading to the open file, whatever is renamed meanwhile."""
    return Path(f"/proc/self/fd/{descriptor}")


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX, waiting: str = "") -> Iterator[None]:
    with opened(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT) as descriptor:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting:
                print(f"Waiting for {waiting}", file=sys.stderr)
            fcntl.flock(descriptor, mode)
        yield


def is_locked(folder: Path) -> bool:
    try:
        with opened(folder, os.O_RDONLY) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def remove_tree(path: Path) -> None:
    if point := mount_point_in(path):
        raise ClustertoolError(f"{point} is mounted, so {path.resolve()} was not deleted", "unmount it")
    # Unlike shutil, rm copes with any depth.
    run("rm", "-rf", "--one-file-system", "--", path.name, cwd=path.parent)


def run(*command: str | Path, cwd: Path | None = None) -> bytes:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=cwd, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise ClustertoolError(said or f"{command[0]} ended with status {done.returncode}")
    return done.stdout
