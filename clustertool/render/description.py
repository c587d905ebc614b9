"""A role's state.yml, compiled: from a node to that role's part of its desired state."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from clustertool.model.document import BOOLEANS, Document, Unquoted, read_yaml
from clustertool.model.problems import quoted, suggest
from clustertool.render.faults import fault, top_of
from clustertool.render.fields import Fields
from clustertool.render.file_entry import FileEntry
from clustertool.render.state import Check, Need, Role, RoleState
from clustertool.render.templating import Compiler, Reads, Scope, shared

_SECTIONS = {
    "packages": list,
    "files": dict,
    "validate": list,
    "services": dict,
    "checks": dict,
    "secrets": dict,
    "remember": dict,
}
SECRET_KINDS = ("key", "password", "ssh_key")
_UNIT_STATES = ("running", "enabled", "stopped")


def read_document(path: Path) -> Document:
    try:
        return read_yaml(path.read_text("utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise fault(top_of(path), "not UTF-8 text", "save it as UTF-8") from None


class Description:
    def __init__(self, role: Role) -> None:
        self._role = role
        self._compiler = Compiler(role.directory)
        self._document = read_document(role.directory / "state.yml")
        self._data = self._document.data or {}
        self._check_sections()
        self.distro = cache(self._read_vars)
        self._secrets = self._named("secrets", ("generate", "adopt", "when"))
        self._remember = self._named("remember", ("default", "adopt", "when"))
        reads = Reads.of_all(part.reads for pair in (*self._secrets, *self._remember) for part in pair)
        self.needs = shared(reads, lambda scope: tuple(self._needs(scope)))

    def _check_sections(self) -> None:
        if not isinstance(self._data, dict):
            raise fault(self._document.place(), "expected keys such as packages, files and services")
        for key, value in self._data.items():
            place = self._document.place(key)
            if key not in _SECTIONS:
                raise fault(place, f"unknown key {quoted(key)}", suggest(key, _SECTIONS))
            if value != "" and not isinstance(value, _SECTIONS[key]):
                raise fault(place, f"{key} must be a {'list' if _SECTIONS[key] is list else 'mapping'}")

    def _read_vars(self, os: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for name in ("main", os.rstrip("0123456789"), os):
            path = self._role.directory / "vars" / f"{name}.yml"
            if path.exists():
                data = _with_booleans(read_document(path).data or {})
                if not isinstance(data, dict):
                    raise fault(top_of(path), "expected keys and values")
                merged.update(data)
        return merged

    def _fields(self, path: tuple[str | int, ...], data: Any, known: tuple[str, ...]) -> Fields:
        """Plain text stands for the first key."""
        data = {known[0]: data} if isinstance(data, str) else data
        return Fields(self._document, self._compiler, path, data, known)

    def _named(self, section: str, known: tuple[str, ...]) -> list[tuple[Fields, Fields]]:
        return [
            (self._fields((section, name), name, ("name",)), self._fields((section, name), data, known))
            for name, data in (self._data.get(section) or {}).items()
        ]

    def _needs(self, scope: Scope) -> Iterator[Need]:
        for name, fields in self._secrets:
            if fields.applies(scope):
                kind = fields.choice("generate", scope, SECRET_KINDS, "")
                yield Need(name.text("name", scope), True, fields.text("adopt", scope, ""), kind)
        for name, fields in self._remember:
            if fields.applies(scope):
                adopt, default = fields.text("adopt", scope, ""), fields.text("default", scope)
                yield Need(name.text("name", scope), False, adopt, default)

    @cached_property
    def state(self) -> Any:
        """Scope to RoleState."""
        packages = self._fields(("packages",), {"packages": self._data.get("packages") or []}, ("packages",))
        files = [
            FileEntry(self._document, self._compiler, self._role.directory, path)
            for path in self._data.get("files") or {}
        ]
        validate = [
            self._fields(("validate", index), data, ("command", "when"))
            for index, data in enumerate(self._data.get("validate") or [])
        ]
        services = self._named("services", ("state", "when"))
        checks = self._named("checks", ("command", "fix", "restart", "when"))

        package_names = shared(packages.reads, lambda scope: tuple(packages.names("packages", scope)))
        commands = shared(
            Reads.of_all(each.reads for each in validate),
            lambda scope: tuple(each.text("command", scope) for each in validate if each.applies(scope)),
        )
        units = shared(
            Reads.of_all(part.reads for pair in services for part in pair),
            lambda scope: {
                unit: fields.choice("state", scope, _UNIT_STATES)
                for name, fields in services
                if fields.applies(scope)
                for unit in name.names("name", scope)
            },
        )

        def build(scope: Scope) -> RoleState:
            return RoleState(
                name=self._role.name,
                packages=package_names(scope),
                files=tuple(file for entry in files for file in entry.files(scope)),
                validate=commands(scope),
                services=units(scope),
                checks=tuple(_check(name, fields, scope) for name, fields in checks if fields.applies(scope)),
            )

        self._check_tasks([fields for _, fields in checks])
        parts = [packages, *files, *validate, *(part for pair in (*services, *checks) for part in pair)]
        return shared(Reads.of_all(part.reads for part in parts), build)  # type: ignore[attr-defined]

    def _check_tasks(self, checks: list[Fields]) -> None:
        tasks = self._role.directory / "tasks" / "main.yml"
        without_fix = [fields for fields in checks if not fields.values.keys() & {"fix", "restart"}]
        if without_fix and not tasks.exists():
            hint = "give it `fix` or `restart`, or write tasks/main.yml"
            raise without_fix[0].error("", "nothing would make this check pass", hint)
        if tasks.exists() and not without_fix:
            hint = "add a command under `checks` in state.yml that tells whether they are done"
            raise fault(top_of(tasks), "these tasks would never run", hint)


def _check(name: Fields, fields: Fields, scope: Scope) -> Check:
    fix = None
    if "fix" in fields.values:
        fix = ("run", fields.text("fix", scope))
    elif "restart" in fields.values:
        fix = ("restart", fields.name("restart", scope))
    return Check(name.text("name", scope), fields.text("command", scope), fix)


def _with_booleans(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _with_booleans(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_booleans(value) for value in data]
    return BOOLEANS.get(data, str(data)) if isinstance(data, Unquoted) else data
