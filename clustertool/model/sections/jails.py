"""The `jails` section."""

from __future__ import annotations

from clustertool.model.sections.base import Section


class Jail(Section):
    """A chroot in which staff build RPMs."""
