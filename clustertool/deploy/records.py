"""What deploys have learnt of the cluster. The keeper has the original, and each clone a copy."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from clustertool.errors import ClustertoolError
from clustertool.model.cluster import Cluster
from clustertool.node.entries import write_private

FORMAT = 1


@dataclass
class Records:
    sizes: dict[str, dict[str, int]] = field(default_factory=dict)
    remembered: dict[str, str] = field(default_factory=dict)
    public_keys: dict[str, str] = field(default_factory=dict)
    # By node: the addresses and declared size that it was last deployed with.
    nodes: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> Records:
        return cls(**without_format(data)) if data else cls()

    def to_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT, **vars(self)}, sort_keys=True).encode()


def without_format(data: dict[str, Any]) -> dict[str, Any]:
    if data["format"] > FORMAT:
        raise ClustertoolError("a later clustertool has deployed this cluster", "upgrade clustertool")
    return {key: value for key, value in data.items() if key != "format"}


def cached_records(cluster: Cluster) -> Records:
    path = cluster.state_dir / "records.json"
    return Records.from_data(json.loads(path.read_bytes()) if path.exists() else None)


def write_state(cluster: Cluster, name: str, content: bytes) -> None:
    path = cluster.state_dir / name
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_private(str(path), content)
