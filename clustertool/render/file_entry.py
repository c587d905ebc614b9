"""One entry under `files` in a role's state.yml."""

from __future__ import annotations

import importlib.util
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from clustertool.errors import UsageError
from clustertool.model.document import Document
from clustertool.model.problems import quoted
from clustertool.render.fields import Fields
from clustertool.render.state import Action, File
from clustertool.render.templating import Compiler, Reads, Scope, shared

_KINDS = ("template", "source", "content", "secret", "link", "directory", "absent", "python")
_KEYS = (
    *_KINDS,
    "mode",
    "owner",
    "group",
    "block",
    "when",
    "each",
    "restart",
    "reload",
    "run",
    "guard",
    "keep",
)
MAX_SOURCE_BYTES = 256 << 20


class FileEntry:
    def __init__(self, document: Document, compiler: Compiler, directory: Path, path: str) -> None:
        data = document.data["files"][path]
        self._fields = fields = Fields(document, compiler, ("files", path), data, _KEYS, secret_in="content")
        self._path = Fields(document, compiler, ("files", path), {"path": path}, ("path",))
        self._compiler = compiler
        self._source = cache(lambda name: self._read_source(directory / "files" / name))
        kinds = [kind for kind in _KINDS if kind in data]
        if len(kinds) != 1:
            raise fields.error("", f"{path} needs exactly one of {', '.join(_KINDS)}")
        self._kind = kinds[0]
        if "block" in data and self._kind not in ("template", "source", "content"):
            raise fields.error("block", f"a block can't be given by `{self._kind}`")
        self.reads = fields.reads | self._path.reads | self._template_reads(data.get("template"))
        self._is_secret = self._kind == "secret" or "secret" in self.reads.variables
        self.files = shared(self.reads, lambda scope: tuple(self._files(scope)))

    def _template_reads(self, name: object) -> Reads:
        if not isinstance(name, str):
            return Reads()
        if "{" in name:
            return self._compiler.reads_of_any_template(self._fields.place)
        return self._compiler.template(name, self._fields.place).reads

    def _files(self, scope: Scope) -> Iterator[File]:
        fields = self._fields
        each = fields.values.get("each")
        asks_each_item = "when" in fields.values and "item" in fields.values["when"].reads.variables
        if not asks_each_item and not fields.applies(scope):
            return
        items = each.evaluate(scope) if each else [None]
        if isinstance(items, str) or not hasattr(items, "__iter__"):
            raise fields.error("each", "each must give a list")
        for item in items:
            inner = {**scope, "item": item} if each else scope
            if asks_each_item and not fields.applies(inner):
                continue
            if self._kind in ("directory", "absent") and not fields.flag(self._kind, inner):
                raise fields.error(self._kind, f"{self._kind} can only be true", "use `when` for a condition")
            file = self._file(inner)
            if self._kind == "python":
                yield from self._python_files(file, inner)
            else:
                yield file

    def _file(self, scope: Scope) -> File:
        fields = self._fields
        position = fields.choice("block", scope, ("top", "bottom"), "")
        kind = (
            self._kind if self._kind in ("link", "directory", "absent") else "block" if position else "file"
        )
        content = self._content(scope)
        if position and content and not content.endswith(b"\n"):
            content += b"\n"
        usual_mode = "0755" if kind == "directory" else "0600" if self._is_secret else "0644"
        mode = fields.text("mode", scope, usual_mode)
        if not re.fullmatch("[0-7]{3,4}", mode):
            raise fields.error("mode", f"{quoted(mode)} is not a mode", 'write octal digits, such as "0644"')
        if position and self._is_secret:
            raise fields.error("block", "a secret can't go in a block, since the shared file keeps its mode")
        actions: list[Action] = [("run", command) for command in fields.texts("run", scope)]
        actions += [(verb, unit) for verb in ("restart", "reload") for unit in fields.names(verb, scope)]
        return File(
            path=self._checked_path(scope),
            kind=kind,
            content=content,
            mode=int(mode, 8),
            owner=fields.name("owner", scope, "root"),
            group=fields.name("group", scope, "root"),
            position=position,
            actions=tuple(actions),
            guard=fields.flag("guard", scope),
            keep=fields.flag("keep", scope),
            secret=self._is_secret,
            verbatim=self._kind in ("source", "python"),
            place=fields.place,
        )

    def _checked_path(self, scope: Scope) -> str:
        path = self._path.text("path", scope).removesuffix("/")
        if path[:1] != "/" or path[1:2] == "/" or posixpath.normpath(path) != path or not path.isprintable():
            raise self._fields.error("", f"{quoted(path)} is not a plain absolute path")
        return path

    def _content(self, scope: Scope) -> bytes:
        if self._kind in ("directory", "absent", "python"):
            return b""
        text = self._fields.text(self._kind, scope)
        if self._kind == "template":
            content: bytes = self._compiler.template(text, self._fields.place).evaluate(scope)
            return content
        if self._kind == "secret":
            try:
                return bytes(scope["secret"].raw(text))
            except UsageError as error:
                raise self._fields.error("secret", error.message, error.hint) from None
        return self._source(text) if self._kind == "source" else text.encode()

    def _read_source(self, path: Path) -> bytes:
        try:
            if path.stat().st_size > MAX_SOURCE_BYTES:
                hint = "ship it as a package"
                raise self._fields.error("source", f"{path} is over {MAX_SOURCE_BYTES >> 20} MiB", hint)
            return path.read_bytes()
        except OSError as error:
            raise self._fields.error("source", f"cannot read {path}: {error.strerror}") from None

    def _python_files(self, folder: File, scope: Scope) -> Iterator[File]:
        """The modules' sources, with the __init__.py of each package above them."""
        found: dict[Path, Path] = {}
        for module in self._fields.names("python", scope):
            top, *rest = module.split(".")
            spec = importlib.util.find_spec(top)
            origin = Path(spec.origin if spec and spec.origin else "/")
            root = origin.parent.parent if origin.name == "__init__.py" else origin.parent
            target = root.joinpath(top, *rest)
            sources = sorted(target.rglob("*.py")) if target.is_dir() else [target.with_suffix(".py")]
            if not sources or not sources[0].exists():
                raise self._fields.error("python", f"the controller has no Python module {module}")
            above = [root / parent / "__init__.py" for parent in target.relative_to(root).parents[:-1]]
            found.update({source.relative_to(root): source for source in (*above, *sources)})
        for relative, source in found.items():
            yield replace(folder, path=f"{folder.path}/{relative}", content=source.read_bytes())
