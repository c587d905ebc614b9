"""The `images` section."""

from __future__ import annotations

from typing import Annotated

from clustertool.model import values as v
from clustertool.model.sections.base import Section


class Image(Section):
    """How an image is made. One that nodes name needs no entry unless it departs from the defaults.

    `kernel` is a package, and `modules` are kernel modules that it must have. `recipe` is a folder in
    images/, by default that of the image's name. `oci` is an archive to start from. The image also takes the
    roles of `groups`, so that it can be built before any node names it.
    """

    packages: Annotated[tuple[v.PackageName, ...], v.Distinct] = ()
    kernel: v.PackageName | None = None
    modules: Annotated[tuple[v.Name, ...], v.Distinct] = ()
    recipe: v.Name | None = None
    oci: v.Line | None = None
    groups: Annotated[tuple[v.GroupName, ...], v.Distinct] = ()
