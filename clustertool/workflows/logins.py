"""Lists and deletes login instances, by asking each broker's program on its node."""

from __future__ import annotations

import json
import shlex
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from clustertool.errors import ClustertoolError, UsageError
from clustertool.fanout.fleet import Fleet
from clustertool.model.cluster import Cluster
from clustertool.model.logins import broker_node
from clustertool.model.problems import suggest

_PROGRAM = "/usr/local/libexec/clustertool/broker"
_ANSWER_SECONDS = 1800  # Unpacking an image, or deleting hundreds of instances, takes a while.
Row = dict[str, Any]


class Filter(NamedTuple):
    """An instance has to match each part that is given."""

    names: Collection[str] = ()
    owner: str | None = None
    class_name: str | None = None
    broker: str | None = None

    def takes(self, row: Row) -> bool:
        wanted = {"owner": self.owner, "class": self.class_name}
        is_named = not self.names or row["name"] in self.names
        return is_named and all(value in (None, row[key]) for key, value in wanted.items())


def run_on(fleet: Fleet, node: str, script: str, stdin: bytes = b"") -> bytes:
    (result,) = fleet.run([node], script, stdin=stdin, timeout=_ANSWER_SECONDS, sudo=True)
    if result.status != 0:
        said = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ClustertoolError(f"{node}: {result.error or said or f'status {result.status}'}")
    return result.stdout


class Instances:
    """One broker that is out of reach hides no other's instances; `failures` says which."""

    def __init__(self, cluster: Cluster, fleet: Fleet) -> None:
        self._cluster = cluster
        self._fleet = fleet
        self.failures: list[str] = []

    def matching(self, wanted: Filter) -> list[Row]:
        brokers = self._cluster.logins.brokers
        if wanted.broker and wanted.broker not in brokers:
            hint = suggest(wanted.broker, brokers, f"the brokers are {', '.join(brokers)}")
            raise UsageError(f"there is no broker {wanted.broker}", hint)
        names = [wanted.broker] if wanted.broker else brokers
        return [row for name in names for row in self._ask(name, "list") if wanted.takes(row)]

    def delete(self, rows: list[Row]) -> list[Row]:
        """Returns those that were still there."""
        names: dict[str, list[str]] = {}
        for row in rows:
            names.setdefault(row["broker"], []).append(row["name"])
        return [row for broker in names for row in self._ask(broker, "delete", *names[broker])]

    def _ask(self, name: str, verb: str, *instances: str) -> Iterator[Row]:
        broker = self._cluster.logins.brokers[name]
        node, file = broker_node(self._cluster, broker).name, f"/etc/clustertool/brokers/{name}.json"
        script = (
            f"[ -e {file} ] || {{ echo 'it is not deployed yet' >&2; exit 1; }}; "
            f"{shlex.join([_PROGRAM, verb, file, *instances])}"
        )
        try:
            rows = json.loads(run_on(self._fleet, node, script))
        except ClustertoolError as error:
            self.failures.append(f"the broker {name} on {error}")
            return
        for row in rows:
            row["class"] = row.pop("class_name")
            yield {**row, "broker": name, "connect": f"ssh {row['owner']}@{node} -p {broker.port}"}
