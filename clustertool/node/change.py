"""Works out the new state of every path that a role's order touches, before any is touched."""

from __future__ import annotations

import os

from clustertool.node import blocks, commands, entries, files, journal
from clustertool.node.disk import Disk
from clustertool.node.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clustertool.node.wire import RoleOrder, WantedFile

# Stands for the staging folder in validation commands.
STAGED = "/var/lib/clustertool/node/staged"


class Change:
    def __init__(self, order: RoleOrder, known: journal.Journal) -> None:
        self.role = order["role"]
        self.targets: dict[str, entries.Entry | None] = {}
        self.found: dict[str, entries.Entry | None] = {}  # by key, for the files that we are to own
        self.disk = Disk(known, [self.role])
        self.actions: list[tuple[str, str]] = []
        self.leaving = [key for key in order["leaving"] if key in known.files]
        for key in self.leaving:
            self._give_back(key, known)
        self.parting = set(self.actions)
        given_back = list(self.targets)
        for file in self.role["files"]:
            self._take(file, order["contents"].get(file["key"]), known.has_moved(file))
        # Where a link of ours has taken a folder's place, what lies below it is somebody else's.
        links = [path for path, entry in self.targets.items() if entry and entry.kind != "directory"]
        links += [
            path
            for path, owned in known.files.items()
            if owned["notes"]["kind"] == "link" and os.path.islink(path)
        ]
        below = tuple(f"{path}/" for path in links)
        for path in given_back:
            if path.startswith(below):
                del self.targets[path]

    def _current(self, path: str, kind: str) -> entries.Entry | None:
        return self.targets[path] if path in self.targets else self.disk.read(path, kind)

    def _give_back(self, key: str, known: journal.Journal) -> None:
        owned = known.files[key]
        notes = owned["notes"]
        if notes["keep"]:
            return
        path = self.disk.locate(notes["path"], notes["kind"])
        if notes["kind"] != "block":
            original = known.original(key)
            now = self._current(path, original.kind) if original else None
            # A directory with someone's data in it stays, even where a file was before.
            if not (original and now and now.kind == "directory" != original.kind):
                self.targets[path] = original
        elif found := self._current(path, "block"):
            rest = blocks.without(found.content, notes["role"], path)
            self.targets[path] = found.holding(rest) if rest or owned["original"] else None
        self.actions += [(verb, argument) for verb, argument in notes["actions"]]

    def _take(self, file: WantedFile, content: bytes | None, has_moved: bool) -> None:
        name, kind = self.role["name"], file["kind"]
        path = self.disk.locate(file["path"], kind)
        found = self._current(path, kind)
        if found or kind != "absent":
            self.found[file["key"]] = found
        if not files.compare(file, name, found, has_moved):
            return
        if kind == "absent":  # Perhaps only since the plan, as a package's default site is.
            self.targets[path] = None
        elif content is None:
            raise Failure(f"{file['path']} has changed since the plan was made; deploy again")
        elif kind == "block":
            shared = found or self._entry(file, "file", b"")
            text = blocks.without(shared.content, name, path) if has_moved else shared.content
            self.targets[path] = shared.holding(blocks.insert(text, name, path, content, file["position"]))
        else:
            self.targets[path] = self._entry(file, kind, content)
        self.actions += file["actions"]

    @staticmethod
    def _entry(file: WantedFile, kind: str, content: bytes) -> entries.Entry:
        uid, gid = files.number(file["owner"], "pwd"), files.number(file["group"], "grp")
        if uid is None or gid is None:
            missing = f"user {file['owner']}" if uid is None else f"group {file['group']}"
            raise Failure(f"{file['path']}: there is no {missing}")
        return entries.Entry(kind, content, file["mode"], uid, gid)

    def validate(self) -> None:
        """Shows the role's whole new set of files to its own programs."""
        if not self.targets or not self.role["validate"]:
            return
        import shutil

        shutil.rmtree(STAGED, ignore_errors=True)
        try:
            os.makedirs(STAGED, 0o700)
            for file in sorted(self.role["files"], key=lambda file: file["path"]):
                if entry := self._current(self.disk.locate(file["path"], file["kind"]), file["kind"]):
                    entries.create(STAGED + file["path"], entry)
            for command in self.role["validate"]:
                commands.require(commands.shell(command), f"no file was replaced, since `{command}` failed")
        except Failure as failure:
            raise Failure(str(failure).replace(STAGED, "")) from None
        finally:
            shutil.rmtree(STAGED, ignore_errors=True)
