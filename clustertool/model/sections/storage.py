"""The `storage` section."""

from __future__ import annotations

from typing import Annotated

from pydantic import (
    BeforeValidator,
)

from clustertool.model import values as v
from clustertool.model.sections.base import Section, as_list

_Type = Annotated[str, v.matching(r"[a-z][a-z0-9._-]{0,31}", "a file system type", "write it like lustre")]
_Source = Annotated[
    str,
    v.matching(
        r"[A-Za-z0-9_/][A-Za-z0-9_.,:@=+/-]*", "something to mount", "write it like filer:/export/home"
    ),
]
_Option = Annotated[
    str,
    v.matching(r"[A-Za-z0-9_][A-Za-z0-9_.:@=+/-]*", "a mount option", "give one an item: [noatime, flock]"),
]
_Groups = Annotated[tuple[v.GroupName, ...], BeforeValidator(as_list, list[str] | str), v.Distinct]


class FileSystem(Section):
    """A shared file system, by its mount point: exported by the node `server`, or found at `source`."""

    server: v.Name | None = None
    path: v.AbsolutePath | None = None
    source: _Source | None = None
    type: _Type = "nfs"
    options: Annotated[tuple[_Option, ...], BeforeValidator(as_list, list[str] | str), v.Distinct] = ()
    groups: _Groups = ("eslogin", "compute")
    read_only: bool = False
    writers: _Groups = ()
    variable: v.Identifier | None = None
