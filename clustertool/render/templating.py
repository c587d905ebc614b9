"""Jinja for roles. What a template reads of `node` decides how often it is rendered."""

from __future__ import annotations

import operator
import shlex
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from jinja2 import meta, nodes

from clustertool.errors import ClustertoolError
from clustertool.model.cluster import Node
from clustertool.model.problems import BadFileError, Place
from clustertool.model.ranges import fold
from clustertool.render.faults import fault, top_of

T = TypeVar("T")
Scope = dict[str, Any]
# `name` is unique, so whatever reads it is rendered for each node.
EACH_NODE = "name"
_SHARED_BY_ENTRY = ("vars", "interfaces", "bmc", "disk", "gpus")
_COMPARABLE = (*Node.__slots__, "mounter")


@dataclass(frozen=True)
class Reads:
    """The variables that something mentions, and the attributes of `node` among them."""

    variables: frozenset[str] = frozenset()
    attributes: frozenset[str] = frozenset()

    def __or__(self, other: Reads) -> Reads:
        return Reads(self.variables | other.variables, self.attributes | other.attributes)

    @classmethod
    def of_all(cls, parts: Iterable[Reads]) -> Reads:
        total = cls()
        for part in parts:
            total |= part
        return total


@dataclass(frozen=True)
class Value:
    """Part of a role, ready to be worked out for any node."""

    evaluate: Callable[[Scope], Any]
    reads: Reads = Reads()


def shared(reads: Reads, work: Callable[[Scope], T]) -> Callable[[Scope], T]:
    """`work`, done once for all the nodes that look the same to it."""
    if reads.attributes & {EACH_NODE, "address", "addresses", "mac"}:
        return work
    # Those can't all be hashed, but the nodes of one entry have the same.
    names = sorted({"entry" if name in _SHARED_BY_ENTRY else name for name in reads.attributes})
    key_of = operator.attrgetter(*names) if names else lambda node: None
    results: dict[object, T] = {}

    def once(scope: Scope) -> T:
        key = key_of(scope["node"])
        if key not in results:
            results[key] = work(scope)
        return results[key]

    return once


def _as_text(value: object) -> object:
    if value is None:
        raise TypeError("a value is not set")
    if isinstance(value, list | tuple | dict | set | Iterator):
        raise TypeError("a list or mapping can't be written as it is; use `join` or a loop")
    return value


def _quote(value: object) -> str:
    return shlex.quote(str(_as_text(value)))


_BASE = jinja2.Environment(
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    finalize=_as_text,
    auto_reload=False,
    optimized=False,
)
_BASE.filters.update(quote=_quote, fold=fold)


class Compiler:
    """Compiles one role's values and templates."""

    def __init__(self, directory: Path) -> None:
        self._folder = directory / "templates"
        self._jinja = _BASE.overlay(loader=jinja2.FileSystemLoader(self._folder, encoding="utf-8-sig"))
        self._trees: dict[str, nodes.Template] = {}
        self._templates: dict[str, Value] = {}

    def value(self, source: Any, place: Place) -> Value:
        """Text that is wholly one {{ expression }} keeps its type."""
        if isinstance(source, list):
            parts = [self.value(part, place) for part in source]
            reads = Reads.of_all(part.reads for part in parts)
            return Value(lambda scope: [part.evaluate(scope) for part in parts], reads)
        if not isinstance(source, str):
            raise fault(place, "expected text or a list", "put quotes around text that starts with {{")
        if "{{" not in source and "{%" not in source:
            return Value(lambda scope: str(source))
        tree = self._parse(source, place)
        match tree.body:
            case [nodes.Output(nodes=[expression])] if not isinstance(expression, nodes.TemplateData):
                assignment = nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)
                template = self._compile(nodes.Template([assignment], lineno=1), place)
                return self._guarded(lambda scope: _result(template, scope), self._reads(tree), place)
        return self._guarded(self._compile(tree, place).render, self._reads(tree), place)

    def expression(self, source: Any, place: Place) -> Value:
        if not isinstance(source, str):
            return self.value(source, place)
        return self.value(source if source.startswith("{{") else f"{{{{ {source} }}}}", place)

    def template(self, name: str, place: Place) -> Value:
        if name not in self._templates:
            path = self._folder / name
            tree = self._tree(name, place)
            value = self._guarded(
                self._compile(tree, top_of(path), str(path)).render, self._reads(tree), place
            )
            render = lambda scope: value.evaluate(scope).encode()  # noqa: E731
            self._templates[name] = Value(
                render if "item" in value.reads.variables else shared(value.reads, render), value.reads
            )
        return self._templates[name]

    def reads_of_any_template(self, place: Place) -> Reads:
        names = (name for name in self._jinja.list_templates() if name.endswith(".j2"))
        return Reads.of_all(self._reads(self._tree(name, place)) for name in names)

    def _tree(self, name: str, place: Place) -> nodes.Template:
        if name not in self._trees:
            path = self._folder / name
            try:
                self._trees[name] = self._parse(path.read_text("utf-8-sig"), top_of(path), is_file=True)
            except OSError as error:
                raise fault(place, f"cannot read {path}: {error.strerror}") from None
            except UnicodeDecodeError:
                raise fault(place, f"{path} is not UTF-8 text", "use `source` for other files") from None
        return self._trees[name]

    def _parse(self, source: str, place: Place, is_file: bool = False) -> nodes.Template:
        try:
            return self._jinja.parse(source)
        except jinja2.TemplateSyntaxError as error:
            raise fault(place._replace(line=error.lineno) if is_file else place, str(error.message)) from None

    def _compile(self, tree: nodes.Template, place: Place, filename: str | None = None) -> jinja2.Template:
        tree.set_environment(self._jinja)
        try:
            code = self._jinja.compile(tree, filename=filename)
        except jinja2.TemplateSyntaxError as error:
            raise fault(
                place._replace(line=error.lineno) if filename else place, str(error.message)
            ) from None
        return jinja2.Template.from_code(self._jinja, code, dict(self._jinja.globals))

    def _reads(self, tree: nodes.Template, including: tuple[str, ...] = ()) -> Reads:
        variables: set[str] = set()
        attributes: set[str] = set()
        has_includes = False
        pending: list[nodes.Node] = [tree]
        while pending:
            match part := pending.pop():
                case nodes.Getattr(node=nodes.Name(name="node"), attr=attribute):
                    attributes.add(attribute if attribute in _COMPARABLE else EACH_NODE)
                case nodes.Name(name=name):
                    variables.add(name)
                case _:
                    has_includes |= isinstance(
                        part, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends
                    )
                    pending.extend(part.iter_child_nodes())
        attributes.update(
            {"node": EACH_NODE, "distro": "os"}[name] for name in variables & {"node", "distro"}
        )
        reads = Reads(frozenset(variables), frozenset(attributes))
        for other in meta.find_referenced_templates(tree) if has_includes else ():
            for name in [other] if other else self._jinja.list_templates():
                if name not in including and (self._folder / name).exists():
                    reads |= self._reads(self._tree(name, top_of(self._folder / name)), (*including, name))
        return reads

    def _guarded(self, evaluate: Callable[[Scope], Any], reads: Reads, place: Place) -> Value:
        def guarded(scope: Scope) -> Any:
            try:
                return evaluate(scope)
            except BadFileError:
                raise
            except Exception as error:  # A template can raise anything, and it is the template's fault.
                frames = traceback.extract_tb(error.__traceback__)
                inside = [frame for frame in frames if frame.filename.startswith(str(self._folder))]
                where = Place(inside[-1].filename, inside[-1].lineno or 1) if inside else place
                if isinstance(error, ClustertoolError):
                    raise fault(where, error.message, error.hint) from None
                what = f"no template {error}" if isinstance(error, jinja2.TemplateNotFound) else error
                raise fault(where, f"{what} (for {scope['node'].name})") from None

        return Value(guarded, reads)


def _result(template: jinja2.Template, scope: Scope) -> Any:
    context = template.new_context(scope)
    for _ in template.root_render_func(context):
        pass
    result = context.vars["result"]
    if isinstance(result, jinja2.Undefined):
        return str(result)  # Raises, unless it stands for the missing half of an `if`.
    return list(result) if isinstance(result, Iterator) else result
