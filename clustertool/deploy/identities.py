"""Keeps the bundles of the nodes that we boot on the boot node, so that a boot needs no controller."""

from __future__ import annotations

import json
import marshal
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from hashlib import blake2b
from typing import Any

from clustertool.deploy import remote
from clustertool.deploy.packing import wanted_file, wanted_role
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.model.cluster import Cluster
from clustertool.node.entries import digest
from clustertool.node.netboot.situation import SETTINGS
from clustertool.render.state import Bundle, File, RoleState

# A role's files are kept in runs of this many, so a node's own file costs no list of all the others.
RUN_LENGTH = 32
STORE_SECONDS = 600

# Calls a function of clustertool.node.boot.identities by name.
Store = Callable[..., Any]


def publish(cluster: Cluster, fleet: Fleet, bundles: Mapping[str, Bundle]) -> None:
    """Nodes without a bundle keep the identity that they have, unless they have left the file."""
    Identities(cluster, bundles, _store(cluster, fleet)).publish()


def unpublished(cluster: Cluster, fleet: Fleet, bundles: Mapping[str, Bundle]) -> list[str]:
    """The nodes that would boot as something other than their bundle says, and those that have left."""
    found = Identities(cluster, bundles, _store(cluster, fleet))
    return [*found.changed, *found.gone]


def serial(cluster: Cluster, fleet: Fleet) -> int:
    """A deploy marks a node with it, so that no identity from before that deploy undoes it."""
    return int(_store(cluster, fleet)("serial"))


def install_settings(cluster: Cluster, fleet: Fleet, names: list[str]) -> dict[str, Any]:
    """What these nodes' installers would be told now, which is as of the last deploy."""
    texts = _store(cluster, fleet)("texts", names=names, role="netboot", path=SETTINGS)
    return {name: json.loads(text)["install"] for name, text in texts.items()}


def _store(cluster: Cluster, fleet: Fleet) -> Store:
    def call(function: str, **arguments: Any) -> Any:
        requests = {cluster.keeper: arguments}
        (reply,) = remote.call(fleet, f"boot.identities.{function}", requests, timeout=STORE_SECONDS)
        if reply.error:
            raise ClustertoolError(f"{reply.name}, which keeps the nodes' identities: {reply.error}")
        return reply.value

    return call


class Identities:
    def __init__(self, cluster: Cluster, bundles: Mapping[str, Bundle], store: Store) -> None:
        self._store = store
        self._tree = _Tree()
        booted = dict.fromkeys(node.name for node in cluster.booted)
        stored = store("keys")
        wanted = {
            name: self._tree.node(cluster.name, name, bundles[name]) for name in booted if name in bundles
        }
        self.changed = {name: key for name, key in wanted.items() if stored.get(name) != key}
        self.gone = [name for name in stored if name not in booted]

    def publish(self) -> None:
        if self.changed or self.gone:
            objects = self._missing_objects(self.changed.values())
            self._store("publish", objects=objects, nodes=self.changed, gone=self.gone)

    def _missing_objects(self, roots: Iterable[str]) -> list[tuple[str, str, bytes]]:
        """From the top down, since the store has all that is below an object that it has."""
        objects = []
        level = set(roots)
        while level:
            missing = self._store("missing", wanted=list(level))
            level = set()
            for key in missing:
                children, data = self._tree.stored_form(key)
                objects.append((key, "".join(children), data))
                level.update(children)
        return objects


class _Tree:
    """Finds keys without writing the objects out, which an unchanged deploy never needs."""

    def __init__(self) -> None:
        self._objects: dict[str, tuple[list[str], object]] = {}
        self._role = cache(self._add_role)
        self._run = cache(self._add_run)
        self._file = cache(self._add_file)

    def node(self, cluster: str, name: str, bundle: Bundle) -> str:
        machine_id = blake2b(f"{cluster} {name}".encode(), digest_size=16).hexdigest()
        return self._add(list(map(self._role, bundle)), {"name": name, "machine_id": machine_id})

    def stored_form(self, key: str) -> tuple[list[str], bytes]:
        children, value = self._objects[key]
        return children, value if isinstance(value, bytes) else json.dumps(value).encode()

    def _add(self, children: list[str], value: Any) -> str:
        # The last version of marshal that writes equal values alike. It is far quicker than JSON.
        key = digest(marshal.dumps(("".join(children), value), 2))
        self._objects[key] = children, value
        return key

    def _add_role(self, role: RoleState) -> str:
        starts = range(0, len(role.files), RUN_LENGTH)
        runs = [self._run(role.files[start : start + RUN_LENGTH], role.name) for start in starts]
        return self._add(runs, wanted_role(role, []))

    def _add_run(self, files: tuple[File, ...], role: str) -> str:
        return self._add([self._file(file, role) for file in files], None)

    def _add_file(self, file: File, role: str) -> str:
        self._objects[file.digest] = [], file.content
        return self._add([file.digest], wanted_file(file, role))
