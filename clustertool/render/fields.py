"""Reads the parts of a role's state.yml, and names the line of whatever is wrong."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from clustertool.model.document import BOOLEANS, Document, Step
from clustertool.model.problems import BadFileError, quoted, suggest
from clustertool.render.faults import fault
from clustertool.render.templating import Compiler, Reads, Scope, Value

_NAME = re.compile(r"[A-Za-z0-9_][\w.+@:=~*^\\-]*", re.ASCII)
_EXPRESSIONS = ("when", "each")


class Fields:
    """One mapping of state.yml: its keys are checked, and its values compiled."""

    def __init__(
        self,
        document: Document,
        compiler: Compiler,
        path: tuple[Step, ...],
        data: Any,
        known: Collection[str],
        secret_in: str = "",
    ) -> None:
        self.place = document.place(*path)
        if not isinstance(data, dict):
            raise fault(self.place, "expected keys and values", f"the keys are {', '.join(known)}")
        self._places = {key: document.place(*path, key) for key in data}
        self.values: dict[str, Value] = {}
        for key, source in data.items():
            if key not in known:
                hint = suggest(key, known, f"the keys here are {', '.join(known)}")
                raise fault(self._places[key], f"unknown key {quoted(key)}", hint)
            compile_value = compiler.expression if key in _EXPRESSIONS else compiler.value
            self.values[key] = value = compile_value(source, self._places[key])
            if key != secret_in and "secret" in value.reads.variables:
                hint = "a command line can be read by every user; put the secret in a file"
                raise fault(self._places[key], "secret() is only for the text of files", hint)
        self.reads = Reads.of_all(value.reads for value in self.values.values())

    def error(self, key: str, message: str, hint: str = "") -> BadFileError:
        return fault(self._places.get(key, self.place), message, hint)

    def applies(self, scope: Scope) -> bool:
        return "when" not in self.values or bool(self.values["when"].evaluate(scope))

    def text(self, key: str, scope: Scope, default: str | None = None) -> str:
        if key not in self.values:
            if default is None:
                raise self.error(key, f"`{key}` is missing")
            return default
        value = self.values[key].evaluate(scope)
        if not isinstance(value, str | int | float):
            raise self.error(key, f"{key} must be text, not {'nothing' if value is None else 'a collection'}")
        return str(value)

    def texts(self, key: str, scope: Scope) -> list[str]:
        return list(self._flatten(key, self.values[key].evaluate(scope))) if key in self.values else []

    def name(self, key: str, scope: Scope, default: str | None = None) -> str:
        return self._checked(key, self.text(key, scope, default))

    def names(self, key: str, scope: Scope) -> list[str]:
        return [self._checked(key, name) for name in self.texts(key, scope)]

    def choice(self, key: str, scope: Scope, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(key, scope, default)
        if value not in choices and value != default:
            raise self.error(key, f"{key} can't be {quoted(value)}", suggest(value, choices))
        return value

    def flag(self, key: str, scope: Scope) -> bool:
        spellings = {**BOOLEANS, "yes": True, "no": False}
        value = self.text(key, scope, "false")
        if value not in spellings:
            raise self.error(key, f"{key} is true or false, not {quoted(value)}")
        return spellings[value]

    def _checked(self, key: str, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise self.error(key, f"{quoted(name)} is not a valid name")
        return name

    def _flatten(self, key: str, value: Any) -> Iterator[str]:
        if isinstance(value, list | tuple):
            for part in value:
                yield from self._flatten(key, part)
        elif not isinstance(value, str | int):
            raise self.error(key, f"{key} must be text or a list of texts")
        elif value != "":
            yield str(value)
