"""The `environment` section."""

from __future__ import annotations

from clustertool.model import values as v
from clustertool.model.sections.base import NamedFile, Section


class Environment(Section):
    """What every shell on login and compute nodes starts with."""

    variables: dict[v.Identifier, v.Line] = {}
    aliases: dict[v.Name, v.Line] = {}
    scripts: tuple[NamedFile, ...] = ()
