"""The copies of compute images that jails stand on. Nothing ever writes to one."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from clustertool.errors import ClustertoolError
from clustertool.jails.paths import is_locked, locked, remove_tree, run
from clustertool.jails.settings import FIRST_ID, IDS, STATE, read_record, write_record

TREES = STATE / "trees"
IMAGES = STATE / "images"
_DRAFTS = STATE / "drafts"
_CHUNK = 1 << 20


def root_of(image: str) -> Path:
    return TREES / image / "root"


def has_image(image: str) -> bool:
    """Whether the archive that the controller sent is here, and still as it arrived."""
    try:
        return bool(
            read_record(IMAGES / image / "image.json")["sha256"] == _digest(IMAGES / image / "root.tar")
        )
    except FileNotFoundError:
        return False


def receive_image(image: str, stream: BinaryIO, size: int) -> None:
    with _draft(IMAGES / image) as draft:
        with (draft / "root.tar").open("wb") as file:
            shutil.copyfileobj(stream, file, _CHUNK)
            if file.tell() != size:
                raise ClustertoolError(f"{file.tell()} of the image's {size} bytes arrived", "try again")
        write_record(draft / "image.json", {"sha256": _digest(draft / "root.tar")})


def unpack(image: str) -> None:
    if not has_image(image):
        message = f"the image {image} is missing or damaged on {os.uname().nodename}"
        raise ClustertoolError(
            message, "an admin can send it with `clustertool jail refresh` on the controller"
        )
    with _draft(TREES / image) as draft:
        root = draft / "root"
        root.mkdir()
        archive = IMAGES / image / "root.tar"
        run("tar", "-xf", archive, "-C", root, "--numeric-owner", "--anchored", "--exclude=./dev/*")
        # A session mounts over these, which can't be done to a link.
        (root / "etc/rpm").mkdir(exist_ok=True)
        for name in ("hosts", "resolv.conf", "rpm/macros.clustertool"):
            (root / "etc" / name).unlink(missing_ok=True)
            (root / "etc" / name).touch()
        _give_to_the_jail(root)
        (draft / "listing").write_bytes(_listing(root))


def damage(image: str) -> str:
    """What differs from the tree as it was unpacked; empty if nothing does."""
    try:
        recorded, found = (TREES / image / "listing").read_bytes(), _listing(root_of(image))
    except (FileNotFoundError, ClustertoolError):
        return "its tree is missing or unreadable"
    if found == recorded:
        return ""
    entries = set(found.split(b"\0")) ^ set(recorded.split(b"\0"))
    paths = sorted({os.fsdecode(entry.split(b" ", 1)[1]) for entry in entries}, key=lambda path: -len(path))
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return f"{', '.join(paths[:3])}{more} changed" if paths else ""


def collect(wanted: Collection[str]) -> None:
    """Deletes what no jail, session or transfer needs."""
    for top in (TREES, IMAGES, _DRAFTS):
        for folder in top.glob("*"):
            if folder.name not in wanted and not is_locked(folder):
                remove_tree(folder)


def _listing(root: Path) -> bytes:
    """Any write moves a file's ctime, which can't be set back; so this needs to read no content."""
    return run("find", root, "-printf", r"%y,%m,%U,%G,%s,%C@ /%P\0")


def _give_to_the_jail(root: Path) -> None:
    for name in run("find", root, "-print0").split(b"\0")[:-1]:
        found = os.lstat(name)
        if found.st_uid < FIRST_ID:  # Otherwise it was met already, under another name.
            os.lchown(
                name, *(FIRST_ID + (each if each < IDS else 0) for each in (found.st_uid, found.st_gid))
            )
        if stat.S_ISREG(found.st_mode) and found.st_mode & (stat.S_ISUID | stat.S_ISGID):
            os.chmod(name, found.st_mode & 0o777)


@contextmanager
def _draft(final: Path) -> Iterator[Path]:
    """A folder that takes the place of `final` once it is whole. Sessions keep the old one until they end."""
    _DRAFTS.mkdir(exist_ok=True)
    final.parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=_DRAFTS))
    try:
        with locked(draft):
            yield draft
    except BaseException:
        remove_tree(draft)
        raise
    run("sync", "--file-system", draft)
    if final.exists():
        final.rename(tempfile.mkdtemp(dir=_DRAFTS))
    draft.rename(final)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()
