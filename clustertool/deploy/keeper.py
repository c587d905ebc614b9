"""The node that holds the lock, the history and the records, so that every clone sees the same."""

from __future__ import annotations

import getpass
import json
import os
import shlex
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from clustertool.deploy import remote
from clustertool.deploy.history import Deploy
from clustertool.deploy.records import Records
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet, Held
from clustertool.model.cluster import Cluster
from clustertool.node.archive import HOME

# The lock is a live process that ends with our connection, so a killed deploy never leaves it behind.
_LOCK = (
    f"mkdir -p {HOME} && chmod 700 {HOME} && exec 9>>{HOME}/$2 || exit; "
    f'if flock --wait 1 9; then echo "$1 (process $$ there)" >{HOME}/$2; '
    "echo locked; exec cat >/dev/null; fi; "
    f'echo "held by $(cat {HOME}/$2)"'
)


def whoami() -> str:
    return f"{os.environ.get('SUDO_USER') or getpass.getuser()}@{socket.gethostname()}"


class Keeper:
    def __init__(self, cluster: Cluster, fleet: Fleet) -> None:
        self.name = cluster.keeper
        self._fleet = fleet
        self._held: Held | None = None

    @contextmanager
    def lock(self, work: str = "deploy", file: str = "lock") -> Iterator[None]:
        holder = f"{whoami()}, pid {os.getpid()}, since {time.strftime('%Y-%m-%d %H:%M:%S %Z')}"
        command = shlex.join(["sh", "-c", _LOCK, "sh", holder, file])
        with self._fleet.hold(self.name, command, sudo=True) as held:
            answer = held.first_line.decode(errors="replace")
            if answer != "locked":
                hint = f"it is freed when that {work} ends; if its machine is lost, end the process named"
                raise ClustertoolError(
                    f"another {work} is running: the lock on {self.name} is {answer}", hint
                )
            self._held = held
            yield

    def require_lock(self, hint: str = "deploy again") -> None:
        if not (self._held and self._held.alive()):
            raise ClustertoolError(f"the lock on {self.name} was lost with its connection", hint)

    def read(self, last: int | None) -> tuple[Records, list[Deploy]]:
        found = self._call("read", last=last)
        return Records.from_data(found["records"]), [Deploy.from_data(each) for each in found["deploys"]]

    def read_inputs(self, deploy: Deploy) -> bytes:
        return bytes.fromhex(self._call("read_inputs", name=deploy.inputs))

    def write(
        self, *, records: Records | None = None, deploy: Deploy | None = None, inputs: bytes | None = None
    ) -> None:
        files = {"records.json": records.to_bytes()} if records else {}
        if deploy and inputs:
            files[f"inputs/{deploy.inputs}.tar.gz"] = inputs
        if deploy:
            files[f"deploys/{deploy.number:08}.json"] = json.dumps(deploy.to_data(), indent=1).encode()
        self._call("write", files=files)

    def _call(self, function: str, **arguments: Any) -> Any:
        (reply,) = remote.call(
            self._fleet, f"archive.{function}", {self.name: arguments}, None, remote.ANSWER_SECONDS
        )
        if reply.error:
            raise KeeperError(self.name, reply.error)
        return reply.value


class KeeperError(ClustertoolError):
    def __init__(self, name: str, cause: str) -> None:
        is_here = socket.gethostname().partition(".")[0].lower() == name.lower()
        hint = f"this machine is reached by SSH like any other: make `ssh {name} true` work first" * is_here
        super().__init__(f"{name}, which keeps the lock and the history: {cause}", hint)
        self.cause = cause
