"""Switches on new service nodes, and follows them until they run from their disks."""

from __future__ import annotations

import time
from collections.abc import Callable

from clustertool.deploy.boot_server import BootServer
from clustertool.deploy.plan import Failure
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.metal.bmc import Boot, Endpoint
from clustertool.metal.endpoints import find_endpoints, select_bmcs
from clustertool.metal.installing import BMC_SECONDS, STAGGER_SECONDS, SWITCH_SECONDS
from clustertool.metal.operations import Operations
from clustertool.metal.parallel import Outcomes, on_each
from clustertool.model.cluster import Cluster
from clustertool.workflows.booting import FINAL_STAGES

# A large server can take a quarter of an hour to test its memory.
STAGE_SECONDS = 1200
POLL_SECONDS = 2


def install_service_nodes(
    cluster: Cluster, fleet: Fleet, names: list[str], report: Callable[[str], None]
) -> list[Failure]:
    server = BootServer(cluster, fleet)
    states = server.nodes()
    if not all(states[name].served for name in names):
        cause = f"not switched on, since it would find no boot services: deploy {cluster.keeper} too"
        return [Failure(name, "", cause) for name in names]
    try:
        outcomes = _switch_on(cluster, names)
    except ClustertoolError as error:
        return [Failure(name, "", f"could not be switched on: {error}") for name in names]
    failures = [
        Failure(name, "", f"could not be switched on: {each.text}")
        for name, each in outcomes.items()
        if not each.ok
    ]
    started = [name for name, each in outcomes.items() if each.ok]
    return failures + (_follow(server, started, report) if started else [])


def _switch_on(cluster: Cluster, names: list[str]) -> Outcomes:
    """A node that is on is never cut: it may be running something."""
    operations = Operations(SWITCH_SECONDS, STAGGER_SECONDS)

    def start(endpoint: Endpoint) -> str:
        if operations.status(endpoint) == "off":
            operations.set_boot(endpoint, Boot("pxe", persistent=False))
        return operations.on(endpoint)

    outcomes: Outcomes = {}
    endpoints = find_endpoints(cluster, select_bmcs(cluster, ",".join(names)), BMC_SECONDS)
    on_each(endpoints, start, outcomes)
    return outcomes


def _follow(server: BootServer, names: list[str], report: Callable[[str], None]) -> list[Failure]:
    failures = []
    waiting = dict.fromkeys(names, ("", time.monotonic()))
    passed = set()  # A node that goes round in circles is stuck too.
    report(f"Waiting for {', '.join(names)}; Ctrl-C stops the waiting, not the install")
    while waiting:
        time.sleep(POLL_SECONDS)
        states = server.nodes()
        for name, (shown, since) in list(waiting.items()):
            state = states[name]
            stage = ": ".join(filter(None, [state.stage, state.detail]))
            if stage != shown:
                report(f"{name}: {stage}")
                is_new = (name, stage, state.installed) not in passed
                passed.add((name, stage, state.installed))
                waiting[name] = stage, time.monotonic() if is_new else since
            if state.installed and state.stage in FINAL_STAGES:
                pass  # It runs from its disk, and the deploy that follows mends or reports the rest.
            elif state.stage == "failed" or not (state.armed or state.installed):
                failures.append(Failure(name, "", f"its install stopped: {state.detail or stage}"))
            elif time.monotonic() - waiting[name][1] > STAGE_SECONDS:
                cause = f"stuck after {stage or 'power-on'}; look with `clustertool console {name}`"
                failures.append(Failure(name, "", cause))
            else:
                continue
            del waiting[name]
    return failures
