"""A node's `disk` key."""

from __future__ import annotations

from clustertool.model.sections.base import Section


class Disk(Section):
    """Which disk a node with `boot: disk` is installed to, and its layout."""
