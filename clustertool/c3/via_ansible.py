"""The worker that runs a C3 command as Ansible tasks."""

from __future__ import annotations

import contextlib
import json
import math
from pathlib import Path
from typing import Any

from clustertool.c3.worker import STDERR, STDOUT, read_job, send
from clustertool.deploy.ansible_process import FORKS, run_ansible
from clustertool.deploy.inventory import inventory_of_hosts
from clustertool.errors import ClustertoolError
from clustertool.fanout.host import Host


def work() -> None:
    try:
        with contextlib.suppress(KeyboardInterrupt):
            _run(read_job())
    except ClustertoolError as error:
        send("error", "", error.message, error.hint)


def _run(job: dict[str, Any]) -> None:
    hosts = {name: Host.from_plain(host) for name, host in job["hosts"].items()}
    inventory = inventory_of_hosts(hosts, job["connect_timeout"])
    inventory["vars"]["c3_text"] = job["texts"]
    play = {"hosts": "all", "gather_facts": False, "become": job["sudo"], "tasks": job["tasks"]}
    if job["timeout"]:
        play["timeout"] = math.ceil(job["timeout"])
    remaining = dict.fromkeys(hosts, len(job["tasks"]))
    for event in run_ansible([play], inventory, site=Path(job["directory"]), forks=job["fanout"] or FORKS):
        name, result = event.get("node", ""), event.get("result", {})
        if name not in remaining:
            continue
        if event["event"] == "unreachable":
            send("result", name, None, result.get("msg", "unreachable"), True)
            continue
        _show(name, result, job)
        remaining[name] -= 1
        if event["event"] == "failed":
            status = result.get("rc")
            send("result", name, status or 1, "" if status else str(result.get("msg", "")), False)
        elif not remaining[name]:
            send("result", name, 0, "", False)


def _show(name: str, result: dict[str, Any], job: dict[str, Any]) -> None:
    if "stdout" in result and "rc" in result:
        for stream, key in ((STDOUT, "stdout"), (STDOUT if job["merge"] else STDERR, "stderr")):
            if result.get(key):
                send("output", name, stream, f"{result[key]}\n".encode(errors="replace"))
    elif not job["texts"]:  # A module that the user named: its result is the output.
        shown = {key: value for key, value in result.items() if not key.startswith("_")}
        send("output", name, STDOUT, f"{json.dumps(shown, indent=2, sort_keys=True)}\n".encode())
