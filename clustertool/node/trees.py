"""Lists a tree of files, and writes one safely. Runs on nodes and in the holder."""

from __future__ import annotations

import errno
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    # path below the top (empty for the top itself), mode, size or device, mtime in ns, link target, uid, gid
    Entry = tuple[bytes, int, int, int, bytes, int, int]

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_CLOEXEC


def _raise(error: OSError) -> None:
    raise error


def walk(
    path: bytes,
    name: bytes,
    found: os.stat_result,
    skip: Callable[[bytes, bool], bool] | None = None,
    on_error: Callable[[OSError], None] = _raise,
) -> Iterator[tuple[bytes, Entry]]:
    """(real path, entry) of `path` and all below it, each folder before its contents. Follows no link."""
    pending: list[tuple[bytes, bytes, os.stat_result | None]] = [(path, name, found)]
    while pending:
        path, name, known = pending.pop()
        try:
            found = known or os.lstat(path)
            mode = found.st_mode
            if skip and name and skip(name, stat.S_ISDIR(mode)):
                continue
            link = os.readlink(path) if stat.S_ISLNK(mode) else b""
            size = found.st_size if stat.S_ISREG(mode) else found.st_rdev
            yield path, (name, mode, size, found.st_mtime_ns, link, found.st_uid, found.st_gid)
            if stat.S_ISDIR(mode):
                prefix = name + b"/" if name else b""
                with os.scandir(path) as children:
                    pending += [(each.path, prefix + each.name, None) for each in children]
        except OSError as error:
            on_error(error)


def exclusion(patterns: Sequence[bytes]) -> Callable[[bytes, bool], bool] | None:
    """A test of (path, is a folder) against regular expressions; a folder's path is given a final slash."""
    if not patterns:
        return None
    import re

    search = re.compile(b"|".join(patterns), re.DOTALL).search
    return lambda name, is_folder: bool(search(name + b"/" * is_folder))


def _lstat(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None


class Writer:
    """Writes entries below `top`. A file appears whole or not at all, and no link is followed."""

    def __init__(self, top: bytes, owners: dict[tuple[int, int], tuple[int, int]] | None = None) -> None:
        self._top = top
        self._owners = owners
        self._folders: dict[bytes, Entry | None] = {b"": None}
        self._made: dict[bytes, tuple[int, int]] = {}  # new folders, and who owns what is made in them
        self._file: tuple[int, bytes, Entry] | None = None
        self._temporary = b".c3-" + os.urandom(6).hex().encode()

    def path(self, name: bytes) -> bytes:
        return self._top + b"/" + name if name else self._top

    def prepare(self, entry: Entry, force: bool = False) -> bool:
        """Makes anything but a regular file. True if this is one whose contents are needed."""
        name, mode, size, mtime, link, _, _ = entry
        parent, _, base = name.rpartition(b"/")
        if parent not in self._folders or (name and (base in (b"", b".", b"..") or name[:1] == b"/")):
            raise OSError(errno.EINVAL, "not inside a folder of this copy")
        path = self.path(name)
        found = None if name and parent in self._made else _lstat(path)
        if stat.S_ISDIR(mode):
            self._prepare_folder(entry, path, found)
            return False
        if self._folders.get(name):
            raise OSError(errno.EISDIR, "is a folder of this copy")
        if found and stat.S_ISDIR(found.st_mode):
            os.rmdir(path)
            found = None
        if found and not force and stat.S_IFMT(found.st_mode) == stat.S_IFMT(mode):
            if stat.S_ISREG(mode):
                # Some file systems keep only whole seconds.
                same = found.st_size == size and found.st_mtime_ns in (mtime, mtime - mtime % 10**9)
            else:
                same = os.readlink(path) == link if link else found.st_rdev == size
            if same:
                if found.st_mode != mode or self._owner(entry) not in (None, (found.st_uid, found.st_gid)):
                    self._label(path, entry)
                return False
        if stat.S_ISREG(mode):
            return True
        temporary = self._beside(path)
        os.symlink(link, temporary) if stat.S_ISLNK(mode) else os.mknod(temporary, mode, size)
        self._put(temporary, temporary, entry)
        return False

    def _prepare_folder(self, entry: Entry, path: bytes, found: os.stat_result | None) -> None:
        if found and not stat.S_ISDIR(found.st_mode):
            os.unlink(path)
            found = None
        if not found:
            os.mkdir(path, 0o700)
            found = os.lstat(path)
            self._made[entry[0]] = found.st_uid, found.st_gid
        elif found.st_mode & 0o700 != 0o700:
            os.chmod(path, found.st_mode | 0o700)
        self._folders[entry[0]] = entry

    def has_folder(self, name: bytes) -> bool:
        return name in self._folders

    def _beside(self, path: bytes) -> bytes:
        return path[: path.rfind(b"/") + 1] + self._temporary

    def _owner(self, entry: Entry) -> tuple[int, int] | None:
        return self._owners[entry[5:]] if self._owners else None

    def _label(self, file: bytes | int, entry: Entry) -> None:
        follow = not stat.S_ISLNK(entry[1])
        owner = self._owner(entry)
        if owner and owner != self._made.get(entry[0].rpartition(b"/")[0]):
            os.chown(file, *owner, follow_symlinks=follow)
        if follow:
            os.chmod(file, entry[1] & 0o7777)
        os.utime(file, ns=(entry[3], entry[3]), follow_symlinks=follow)

    def _put(self, file: bytes | int, temporary: bytes, entry: Entry) -> None:
        try:
            try:
                self._label(file, entry)
            finally:
                if isinstance(file, int):
                    os.close(file)  # NFS reports a full disk only now.
            if temporary != (path := self.path(entry[0])):
                os.rename(temporary, path)
        except OSError:
            os.unlink(temporary)
            raise

    def write(self, entry: Entry, data: bytes, last: bool) -> None:
        """Adds to a file that `prepare` asked for. After an error, call `abandon`."""
        if not self._file:
            temporary = self.path(entry[0])
            # A folder that we made is closed to others until the end, so a small file can go straight in.
            if not (last and entry[0] and entry[0].rpartition(b"/")[0] in self._made):
                temporary = self._beside(temporary)
            self._file = os.open(temporary, _CREATE, 0o600), temporary, entry
        while data:
            data = data[os.write(self._file[0], data) :]
        if last:
            file, self._file = self._file, None
            self._put(*file)

    def abandon(self) -> None:
        if self._file:
            (descriptor, temporary, _), self._file = self._file, None
            try:
                os.unlink(temporary)
            finally:
                os.close(descriptor)

    def folders(self) -> list[Entry]:
        return [entry for entry in self._folders.values() if entry]

    def finish_folder(self, entry: Entry) -> None:
        """Last, because writing in a folder changes its time and may need a mode that it should not keep."""
        self._label(self.path(entry[0]), entry)
