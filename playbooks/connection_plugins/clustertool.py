"""Runs Ansible's commands over the SSH connections that clustertool holds."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ConnectionBase

from clustertool.deploy import remote
from clustertool.fanout.fleet import Fleet
from clustertool.fanout.host import Host

DOCUMENTATION = """
name: clustertool
short_description: Use clustertool's held SSH connections
description: Reaches nodes as clustertool does. Its inventory plugin sets these options.
options:
  route:
    description: How to reach the node.
    type: raw
    vars: [{name: clustertool_host}]
  connect_timeout:
    description: Seconds to wait for a connection.
    type: float
    default: 10
    vars: [{name: clustertool_connect_timeout}]
  purpose:
    description: In a plan or deploy, commands run as root, and to their end even if Ansible is killed.
    type: str
    default: ""
    vars: [{name: clustertool_purpose}]
"""


def _plain(value: Any) -> Any:
    """Without Ansible's own subclasses of text, numbers and lists."""
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return str.__str__(value).encode().decode() if isinstance(value, str) else value and int(value)


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "clustertool"
    has_pipelining = True
    always_pipeline_modules = True
    has_tty = False

    def _connect(self) -> Connection:
        self._connected = True
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        super().exec_command(cmd, in_data=in_data, sudoable=sudoable)
        if sudoable and self.become and self.become.expect_prompt():
            raise AnsibleError(
                "clustertool's connection types no passwords; give the account sudo without one"
            )
        status, stdout, stderr = self._run(_plain(cmd), in_data or b"")
        if self.become and self.become.success:
            stdout = stdout.replace(f"{self.become.success}\n".encode(), b"", 1)
        return status, stdout, stderr

    def _run(self, command: str, stdin: bytes) -> tuple[int, bytes, bytes]:
        host, purpose = Host.from_plain(_plain(self.get_option("route"))), self.get_option("purpose")
        with Fleet({host.name: host}, float(self.get_option("connect_timeout"))) as fleet:
            if purpose:
                request = {"command": command, "stdin": stdin, "changes": purpose == "deploy"}
                (reply,) = remote.call(fleet, "execute.execute", {host.name: request})
                if reply.error:
                    raise AnsibleConnectionFailure(reply.error)
                return reply.value[0], reply.value[1].encode("latin-1"), reply.value[2].encode("latin-1")
            (result,) = fleet.run([host.name], command, stdin=stdin)
        if result.status is None:
            raise AnsibleConnectionFailure(result.error)
        return result.status, result.stdout, result.stderr

    def put_file(self, in_path: str, out_path: str) -> None:
        super().put_file(in_path, out_path)
        self._transfer('cat >"$0"', out_path, Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        super().fetch_file(in_path, out_path)
        Path(out_path).write_bytes(self._transfer('cat <"$0"', in_path, b""))

    def _transfer(self, script: str, path: str, content: bytes) -> bytes:
        status, stdout, stderr = self._run(shlex.join(["sh", "-c", script, path]), content)
        if status:
            raise AnsibleError(f"could not copy {path}: {stderr.decode(errors='replace')}")
        return stdout

    def reset(self) -> None:
        """Every command starts afresh, so there is nothing to reset."""

    def close(self) -> None:
        self._connected = False
