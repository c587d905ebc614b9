"""The `jails` section."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from clustertool.model import values as v
from clustertool.model.sections.base import Section, as_list


def _bind_fields(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class Bind(Section):
    """A folder of the jail's node, `source`, seen at `path` in the jail; a path alone is a short form."""

    path: v.AbsolutePath
    source: v.AbsolutePath | None = None
    read_only: bool = False


_ShortBind = Annotated[Bind, BeforeValidator(_bind_fields, json_schema_input_type=Bind | str)]


class Jail(Section):
    """A chroot in which `group` builds RPMs. Nobody else can read what a `restricted` one publishes."""

    group: v.UnixName
    node: v.Name | None = None
    like: v.Name | None = None
    packages: Annotated[tuple[v.PackageName, ...], v.Distinct] = ()
    binds: Annotated[tuple[_ShortBind, ...], BeforeValidator(as_list, list[_ShortBind] | str)] = (
        Bind.model_construct(path="/home"),
    )
    restricted: bool = False
    publishers: Literal["admins", "members", "nobody"] = "admins"
