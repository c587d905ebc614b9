"""Runs one ansible-playbook process, and yields what happens in it."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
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


def run_ansible(
    plays: Sequence[Mapping[str, Any]],
    inventory: Inventory | None,
    *,
    site: Path | None = None,
    check: bool = False,
    forks: int = FORKS,
    inherit: Sequence[int] = (),
) -> Iterator[dict[str, Any]]:
    """Yields {"event": ok|failed|unreachable|skipped, "node", "play", "task", "result"} for each task on each
    node, {"event": "play", "play"} as each play starts, and whatever else a plugin sends.

    Text in `plays` is templated by Ansible; text in `inventory` never is.
    """
    with tempfile.TemporaryDirectory(prefix="clustertool-") as scratch, tempfile.TemporaryFile() as log:
        folder = Path(scratch)
        (folder / "playbook.yml").write_text(json.dumps(plays))
        (folder / "inventory.json").write_text(
            json.dumps(inventory or Inventory(vars={}, hosts={}, groups={}))
        )
        for name in _SITE_FOLDERS:
            if site and (site / name).is_dir():
                (folder / name).symlink_to(site / name)
        arguments = [f"--inventory={folder}/inventory.json", f"--forks={forks}", f"{folder}/playbook.yml"]
        reader, writer = os.pipe()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "clustertool.deploy.ansible_main", *["--check"] * check, *arguments],
            cwd=site or folder,
            env={**os.environ, **_settings(folder), EVENTS_VARIABLE: str(writer)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=(writer, *inherit),
        )
        os.close(writer)
        has_failures = False
        try:
            with open(reader) as events:
                for line in events:
                    event = json.loads(line)
                    if event["event"] == "end":
                        process.wait()
                        break
                    has_failures |= event["event"] in ("failed", "unreachable")
                    yield event
                else:
                    process.wait()
        finally:
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
                process.wait()
        if process.returncode and not (has_failures and process.returncode in _FAILED_HOSTS):
            log.seek(0)
            said = log.read().decode(errors="replace").strip()
            raise ClustertoolError(f"Ansible stopped with status {process.returncode}:\n{said[-3000:]}")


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
