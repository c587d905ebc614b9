"""The `images` section."""

from __future__ import annotations

from typing import Annotated

from clustertool.model import values as v
from clustertool.model.sections.base import Section


class Image(Section):
    """How an image is made. One that nodes name needs no entry unless it departs from the defaults."""

    packages: Annotated[tuple[v.PackageName, ...], v.Distinct] = ()
