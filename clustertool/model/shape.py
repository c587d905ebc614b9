"""Checks the document against the schema, and salvages the sound parts for the checks of meaning."""

from __future__ import annotations

import typing
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from clustertool.model.problems import BadFileError, BadValueError, quoted, suggest
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.base import Section
from clustertool.model.source import KeyPath, Source

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_STAND_INS = {"version": "1", "name": "unnamed", "target": "lab", "networks": {}, "nodes": {}}
_MAPPING_ERRORS = ("dict_type", "model_type")
_MISSING_HINTS = {
    "version": "add `version: 1`",
    "name": "add a line like `name: demo`",
    "target": "add `target: lab` for containers, or `target: hardware` for real machines",
}
_REMOVE = object()


def read_shape(source: Source) -> ClusterFile:
    """Reports each part that doesn't fit, drops it and tries again, until what is left fits."""
    data = source.document.data
    if not isinstance(data, dict):
        message = "expected keys such as version, name and nodes" if data else "the file is empty"
        raise source.problems.fatal(source.document.place(), message, "`clustertool init` writes an example")
    # Keys that start with x- are the site's own, as a place for YAML anchors.
    data = {key: value for key, value in data.items() if not key.startswith("x-")}
    is_first_pass = True
    while True:
        try:
            return ClusterFile.model_validate(data, context=source.files)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        edits: dict[Any, Any] = {}
        # A misspelt key is met first, so that the key it stands for isn't also called missing.
        for error in sorted(errors, key=lambda error: error["type"] == "missing"):
            path, replacement = _handle(source, error, data, is_first_pass)
            _plan_edit(edits, path, replacement)
        edited = _edit(data, edits)
        if edited == data:
            raise BadFileError(source.problems.errors)
        data, is_first_pass = edited, False


def _handle(source: Source, error: ErrorDetails, data: Any, is_first_pass: bool) -> tuple[KeyPath, Any]:
    """Reports the error, and tells which part to replace with what."""
    path, kind = _existing_part(data, error["loc"]), error["type"]
    if error["input"] == "" and kind in (*_MAPPING_ERRORS, "tuple_type"):
        return path, [] if kind == "tuple_type" else {}  # a key with nothing under it
    if kind == "missing":
        key = str(error["loc"][-1])
        # Dropping a list's item shifts the others' indexes, so only the first pass can place those.
        is_placed = is_first_pass or all(isinstance(step, str) for step in path)
        if is_placed and (*path, key) not in source.dropped:
            hint = _MISSING_HINTS.get(key, f"add `{key}:`") if not path else f"add `{key}:`"
            source.error(path, f"{_dotted(path) or 'the file'} has no {key}", hint)
        path = path or (key,)
    elif kind == "extra_forbidden":
        _report_unknown_key(source, path)
    else:
        message, hint = _explain(error)
        where = _dotted(path[:-1] if error["loc"][-1] == "[key]" else path)
        source.error(path, f"{where}: {message}", hint)
    source.drop(path)
    return path, _STAND_INS.get(str(path[0]), _REMOVE) if len(path) == 1 else _REMOVE


def _report_unknown_key(source: Source, path: KeyPath) -> None:
    fields = _section_at(path[:-1]).model_fields
    key, known = str(path[-1]), [field.alias or name for name, field in fields.items()]
    hint = source.problems.suggest(key, known, f"the keys here are {', '.join(known)}")
    source.error(
        path, f"unknown key {quoted(key)}" + (f" in {_dotted(path[:-1])}" if path[:-1] else ""), hint
    )
    for meant in known:
        if hint == f"did you mean {meant}?":
            source.drop((*path[:-1], meant))


def _explain(error: ErrorDetails) -> tuple[str, str]:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if isinstance(cause := context.get("error"), BadValueError):
        return cause.message, cause.hint
    found = quoted(value) if isinstance(value, str) else "a list" if isinstance(value, list) else "a mapping"
    if kind in _MAPPING_ERRORS:
        return f"expected keys and values, not {found}", "write KEY: VALUE, with a space after the colon"
    if kind == "tuple_type":
        return f"expected a list, not {found}", "write [a, b], or one item a line after a dash"
    if kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"expected {' or '.join(choices)}, not {found}", suggest(str(value), choices)
    if kind.startswith("int_"):
        return f"expected a whole number, not {found}", "write digits only"
    if kind.startswith("bool_"):
        return f"expected true or false, not {found}", ""
    if kind == "greater_than_equal":
        return f"{found} is too small", f"the least is {context['ge']}"
    if kind == "less_than_equal":
        return f"{found} is too large", f"the most is {context['le']}"
    return error["msg"], ""


def _dotted(path: KeyPath) -> str:
    return ".".join(step if step.isprintable() else quoted(step) for step in path if isinstance(step, str))


def _existing_part(data: Any, location: KeyPath) -> KeyPath:
    """The path as far as it is in the file; short forms such as `gpus: 4` have fewer levels."""
    path = []
    for step in location:
        if isinstance(data, dict) and isinstance(step, int):
            continue
        if not (
            (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int))
        ):
            break
        path.append(step)
        data = data[step]  # type: ignore[index]
    return tuple(path)


def _section_at(path: KeyPath) -> type[Section]:
    section: type[Section] = ClusterFile
    steps = (step for step in path if isinstance(step, str))
    for step in steps:
        annotation = section.model_fields[step].annotation
        if typing.get_origin(annotation) is dict:
            next(steps, None)
        section = _sections_in(annotation)[0]
    return section


def _sections_in(annotation: Any) -> list[type[Section]]:
    if arguments := typing.get_args(annotation):
        return [section for argument in arguments for section in _sections_in(argument)]
    return [annotation] if isinstance(annotation, type) and issubclass(annotation, Section) else []


def _plan_edit(edits: dict[Any, Any], path: KeyPath, replacement: Any) -> None:
    """Edits form a tree shaped like the data, whose leaves are 1-tuples of the replacement."""
    for step in path[:-1]:
        edits = edits.setdefault(step, {})
        if isinstance(edits, tuple):
            return
    edits[path[-1]] = (replacement,)


def _edit(data: Any, edits: Any) -> Any:
    """A changed copy: the original is shared through aliases, and its containers carry the lines."""
    if isinstance(edits, tuple):
        return edits[0]
    items = data.items() if isinstance(data, dict) else enumerate(data)
    edited = ((key, _edit(value, edits[key]) if key in edits else value) for key, value in items)
    kept = {key: value for key, value in edited if value is not _REMOVE}
    return kept if isinstance(data, dict) else list(kept.values())
