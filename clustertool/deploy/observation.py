"""Asks nodes how they differ from their bundles."""

from __future__ import annotations

from collections.abc import Mapping

from clustertool.deploy import remote
from clustertool.deploy.packing import Packer
from clustertool.deploy.plan import Plan
from clustertool.fanout.fleet import Fleet
from clustertool.node.wire import Observation
from clustertool.render.state import Bundle

OBSERVE_SECONDS = 300
# Bounds the requests in memory at once.
NODES_AT_ONCE = 512


def observe(
    fleet: Fleet, bundles: Mapping[str, Bundle], roles: list[str] | None, unknown: dict[str, str]
) -> dict[str, Observation]:
    """Nodes that can't be observed are added to `unknown`, and those in it are not asked."""
    names = [name for name in bundles if name not in unknown]
    found = {}
    for start in range(0, len(names), NODES_AT_ONCE):
        packer = Packer()
        requests = {
            name: {"bundle": [packer.packed(role) for role in bundles[name]]}
            for name in names[start : start + NODES_AT_ONCE]
        }
        for reply in remote.call(fleet, "observe.observe", requests, {"only": roles}, OBSERVE_SECONDS):
            if reply.error:
                unknown[reply.name] = reply.error
            else:
                found[reply.name] = reply.value
    return {name: found[name] for name in names if name in found}


def fetch_texts(fleet: Fleet, plan: Plan) -> dict[str, str | None]:
    """What the nodes have now, for diffs: each distinct text once, from one node that has it."""
    digests: dict[str, list[str]] = {}
    wanted: dict[str, list[tuple[str, str, str]]] = {}
    seen = {""}
    for name, role, difference in plan.differences():
        digest = difference.get("digest", "")
        if digest not in seen and difference["summary"].startswith("content"):
            seen.add(digest)
            path = difference["subject"].removesuffix(f"#{role}")
            digests.setdefault(name, []).append(digest)
            kind = "file" if path == difference["subject"] else "block"
            wanted.setdefault(name, []).append((path, kind, role))
    texts: dict[str, str | None] = {"": ""}
    requests = {name: {"wanted": files} for name, files in wanted.items()}
    for reply in remote.call(fleet, "observe.contents", requests, timeout=OBSERVE_SECONDS):
        texts.update(zip(digests[reply.name], reply.value or (), strict=False))
    return texts
