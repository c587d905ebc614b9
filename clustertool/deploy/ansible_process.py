"""Runs one ansible-playbook process, and yields what happens in it."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from clustertool import resources
from clustertool.deploy.events import EVENTS_VARIABLE
from clustertool.deploy.inventory import Inventory
from clustertool.errors import ClustertoolError

# What Ansible looks for beside a playbook.
_SITE_FOLDERS = (
    "roles",
    "group_vars",
    "host_vars",
    "collections",
    "library",
    "module_utils",
    "filter_plugins",
)
_FAILED_HOSTS = (2, 4, 8)
FORKS = 64
Event = dict[str, Any]


class Ansible(ExitStack):
    """Loading Ansible takes longer than most deploys' work, so it can start before its plays are known."""

    def __init__(self, site: Path | None = None, *, check: bool = False, forks: int = FORKS) -> None:
        super().__init__()
        self._site = site
        self._options = [f"--forks={forks}", *["--check"] * check]
        self._process: subprocess.Popen[bytes] | None = None
        # For secrets: memory that only Ansible inherits, and that a kill can't leave behind.
        self._private = self.enter_context(open(os.memfd_create("private"), "wb"))  # noqa: SIM115
        self.private_path = f"/proc/self/fd/{self._private.fileno()}"

    def start(self) -> subprocess.Popen[bytes]:
        if self._process:
            return self._process
        self._folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="clustertool-")))
        for name in _SITE_FOLDERS:
            if self._site and (self._site / name).is_dir():
                (folder / name).symlink_to(self._site / name)
        reader, writer = os.pipe()
        self._events = self.enter_context(open(reader))  # noqa: SIM115
        arguments = [*self._options, f"--inventory={folder}/inventory.json", f"{folder}/playbook.yml"]
        with open(writer, "wb"), open(folder / "log", "wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "clustertool.deploy.ansible_main", *arguments],
                cwd=self._site or folder,
                env={**os.environ, **_settings(folder), EVENTS_VARIABLE: str(writer)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=(writer, self._private.fileno()),
            )
        self.callback(self._end, self.enter_context(self._process))
        return self._process

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        # Once it has workers, only an interrupt ends them too.
        process.send_signal(signal.SIGINT if process.stdin and process.stdin.closed else signal.SIGKILL)

    def run(
        self, plays: Sequence[Event], inventory: Inventory | None, private: bytes = b""
    ) -> Iterator[Event]:
        """Yields {"event": ok|failed|ignored|unreachable|skipped, "node", "task", "result"} for each task on
        each node, {"event": "play"} as each play starts, and whatever else a plugin sends.

        Text in `plays` is templated by Ansible; text in `inventory` never is.
        """
        process = self.start()
        inventory = inventory or Inventory(vars={}, hosts={}, groups={})
        (self._folder / "playbook.yml").write_text(json.dumps(plays))
        (self._folder / "inventory.json").write_text(json.dumps(inventory))
        self._private.write(private)
        self._private.flush()
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(b"go")
        has_failures = False
        for event in map(json.loads, self._events):
            has_failures |= event["event"] in ("failed", "unreachable")
            yield event
        if process.wait() and not (has_failures and process.returncode in _FAILED_HOSTS):
            said = (self._folder / "log").read_text(errors="replace").strip()
            raise ClustertoolError(f"Ansible stopped with status {process.returncode}:\n{said[-3000:]}")


def run_ansible(plays: Sequence[Event], inventory: Inventory, **options: Any) -> Iterator[Event]:
    with Ansible(**options) as ansible:
        yield from ansible.run(plays, inventory)


def _settings(scratch: Path) -> dict[str, str]:
    kinds = ("action", "callback", "connection", "inventory")
    return {
        **{f"ANSIBLE_{kind.upper()}_PLUGINS": str(resources.PLAYBOOKS / f"{kind}_plugins") for kind in kinds},
        "ANSIBLE_INVENTORY_ENABLED": "clustertool",
        "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
        "ANSIBLE_STDOUT_CALLBACK": "clustertool",
        "ANSIBLE_STRATEGY": "linear",
        "ANSIBLE_LOCAL_TEMP": str(scratch / "tmp"),
        "ANSIBLE_LOCALHOST_WARNING": "false",
        "ANSIBLE_RETRY_FILES_ENABLED": "false",
        "ANSIBLE_DIFF_ALWAYS": "false",
        "ANSIBLE_NOCOLOR": "true",
        "LC_ALL": "C.UTF-8",
        "PYTHONWARNINGS": "ignore",
    }
