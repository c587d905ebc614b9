"""The node's end of cpush and cget. What it sends is plain bytes, since the holder does not trust it."""

from __future__ import annotations

import errno
import marshal
import os
import stat

from clustertool.node.trees import Writer, exclusion, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from clustertool.node.helper import Peer
    from clustertool.node.trees import Entry

PIECE = 1 << 17
MORE, LAST, BROKEN = range(3)
PARTIAL, DISK_FULL = 23, 11  # rsync's exit statuses, which C3 passed on
NOT_IN_ROOT = "refusing to --delete everything else in /"


class Push:
    """The node's end of cpush."""

    def __init__(self, request: bytes) -> None:
        target, self._entries, into, owners, self._options, self._contents = marshal.loads(request)
        self._said: list[bytes] = []
        self._status = 0
        self._failed: set[int] = set()
        target = os.path.expanduser(target)
        if into or os.path.isdir(target):
            if not os.path.lexists(target.rstrip(b"/") or b"/"):
                os.mkdir(target)
            if not os.path.isdir(target):
                raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), target)
            deletes_here = self._options["delete"] and any(not entry[0] for entry in self._entries)
            if deletes_here and os.path.samefile(target, b"/"):
                raise OSError(0, NOT_IN_ROOT, target)
            target = os.path.realpath(target)
        else:
            self._entries = [(b"", *entry[1:]) for entry in self._entries]
        self._writer = Writer(target, _local_owners(owners) if os.geteuid() == 0 else None)

    def run(self, peer: Peer) -> bytes:
        needed = []
        for index, entry in enumerate(self._entries):
            try:
                if self._writer.has_folder(entry[0].rpartition(b"/")[0]) and self._prepare(entry):
                    needed.append(index)
            except OSError as error:
                self._complain(entry[0], error)
        try:
            if self._contents is not None:
                self._write([(index, self._contents[index], LAST) for index in needed])
            elif needed:
                peer.widen()
                peer.send(b"?" + b" ".join(b"%d" % index for index in needed))
                while batch := peer.receive():
                    self._write(marshal.loads(batch))
                    peer.send(b"+")
        finally:
            self._writer.abandon()
        if self._options["delete"] and not self._status:
            self._delete()
        for entry in reversed(self._writer.folders()):
            try:
                self._writer.finish_folder(entry)
            except OSError as error:
                self._complain(entry[0], error)
        return b"\0".join([b"=%d" % self._status, *self._said])

    def _prepare(self, entry: Entry) -> bool:
        try:
            return self._writer.prepare(entry, self._options["blind"])
        except OSError as error:
            if error.errno != errno.ENOTEMPTY or not self._options["delete"] or self._status:
                raise
        self._remove(entry[0], exclusion(self._options["exclude"]))  # A folder is in a file's way.
        return self._writer.prepare(entry, self._options["blind"])

    def _write(self, pieces: list[tuple[int, bytes, int]]) -> None:
        for index, data, state in pieces:
            entry = self._entries[index]
            try:
                if index not in self._failed:
                    if state == BROKEN:
                        raise OSError(0, data.decode())
                    self._writer.write(entry, data, state == LAST)
                    if state == LAST and self._options["verbose"]:
                        self._said.append(b"1" + self._writer.path(entry[0]))
            except OSError as error:
                self._writer.abandon()
                self._failed.add(index)
                self._complain(entry[0], error)

    def _delete(self) -> None:
        wanted = {entry[0] for entry in self._entries}
        skip = exclusion(self._options["exclude"])
        for folder, *_ in self._writer.folders():
            name = folder
            try:
                for child in os.listdir(self._writer.path(folder)):
                    name = folder + b"/" + child if folder else child
                    if name not in wanted:
                        self._remove(name, skip)
            except OSError as error:
                self._complain(name, error)

    def _remove(self, name: bytes, skip: Callable[[bytes, bool], bool] | None) -> None:
        path = self._writer.path(name)
        found = os.lstat(path)

        def spare(below: bytes, is_folder: bool) -> bool:
            mounted = is_folder and os.path.ismount(self._writer.path(below))
            return mounted or bool(skip and skip(below, is_folder))

        for below, entry in reversed(list(walk(path, name, found, spare))):
            if not stat.S_ISDIR(entry[1]):
                os.unlink(below)
            elif not os.listdir(below):
                os.rmdir(below)

    def _complain(self, name: bytes, error: OSError) -> None:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        self._status = DISK_FULL if full else self._status or PARTIAL
        self._said.append(b"2" + self._writer.path(name) + b": " + str(error.strerror).encode())


def _local_owners(named: dict[tuple[int, int], tuple[str, str]]) -> dict[tuple[int, int], tuple[int, int]]:
    """As rsync does: by name where the node knows the name, else by number."""

    def number(module: str, name: str, fallback: int) -> int:
        try:
            return int(getattr(__import__(module), f"get{module[:2]}nam")(name)[2]) if fallback else 0
        except KeyError:
            return fallback

    return {
        (uid, gid): (number("pwd", user, uid), number("grp", group, gid))
        for (uid, gid), (user, group) in named.items()
    }


def receive_push(peer: Peer) -> bytes:
    try:
        return Push(peer.receive()).run(peer)
    except OSError as error:
        return b"=%d\0002%s: %s" % (PARTIAL, error.filename or b"", str(error.strerror).encode())


def _matches(source: bytes) -> list[bytes]:
    """A final slash asks for all that is in a folder."""
    if source.endswith(b"/"):
        return [source + name for name in sorted(os.listdir(source))]
    try:
        os.stat(source)
        return [source]
    except (FileNotFoundError, NotADirectoryError):
        if not any(wildcard in source for wildcard in b"*?["):
            return []
    import glob

    found, folder = sorted(glob.glob(source)), os.path.dirname(source)
    if not found and os.path.isdir(folder):
        os.scandir(folder).close()  # glob does not say that it could not look.
    return found


def send_files(peer: Peer) -> bytes:
    """Sends T(op), then E(ntries), each file's followed by D(ata) and Z, its last data; X is a complaint."""

    def complain(error: OSError) -> None:
        peer.send(b"X%s: %s" % (error.filename or b"", str(error.strerror).encode()), flush=False)

    try:
        tops = _matches(os.path.expanduser(peer.receive()))
    except OSError as error:
        complain(error)
        return b""
    peer.widen()
    for top in tops:
        peer.send(b"T" + os.path.basename(top), flush=False)
        try:
            for path, (name, mode, size, mtime, link, _, _) in walk(top, b"", os.stat(top), None, complain):
                if stat.S_IFMT(mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                    peer.send(b"E%s\0%d\0%d\0%d\0%s" % (name, mode, size, mtime, link), flush=False)
                    if stat.S_ISREG(mode):
                        _send_file(peer, path)
                elif not name:
                    raise OSError(0, "not a file or a folder", top)
        except OSError as error:
            complain(error)
    return b"found" if tops else b""


def _send_file(peer: Peer, path: bytes) -> None:
    try:
        with open(path, "rb", 0) as file:
            data = file.read(PIECE)
            while following := file.read(PIECE):
                peer.send(b"D" + data, flush=False)
                data = following
        peer.send(b"Z" + data, flush=False)
    except OSError as error:
        peer.send(b"X%s: %s" % (path, str(error.strerror).encode()), flush=False)
