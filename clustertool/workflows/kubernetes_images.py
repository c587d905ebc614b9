"""Instance images in the containerd of a Kubernetes host."""

from __future__ import annotations

import shlex

from clustertool.fanout.fleet import Fleet
from clustertool.workflows.logins import run_on

_PROGRAM = "/usr/local/libexec/clustertool/kubernetes"


def has_image(fleet: Fleet, node: str, name: str, identity: str) -> bool:
    """Before the first deploy there is no program to ask. Any other trouble fails the host's own check."""
    return bool(
        run_on(fleet, node, f"! {shlex.join([_PROGRAM, 'has-image', name, identity])} >&2 || echo yes")
    )


def import_command(name: str, identity: str, tree: str) -> str:
    return shlex.join([_PROGRAM, "add-image", name, identity, tree])
