"""A login node reaches compute and sdb nodes by name.

SSH is masqueraded on its way, so only Slurm's ports show that the route back is there too.
"""

import re
from collections.abc import Callable
from importlib.resources import files

import pytest
from testinfra.host import Host

from clustertool.model.ranges import fold
from clustertool.verify.backend import COMMAND_TIMEOUT, Backend
from clustertool.verify.results import NotTriedError
from clustertool.verify.scope import Scope

PROBE = (files("clustertool.verify") / "probe.py").read_text()


@pytest.mark.from_logins
def test_routes(host: Host, verify_scope: Scope, record_property: Callable[[str, str], None]) -> None:
    targets = [name for name in verify_scope.route_targets if name != host.backend.hostname]
    silent = {name for name in targets if Backend.connections.failure(name)}
    answering = [name for name in targets if name not in silent]
    if failures := _probe(host, _ports(host, verify_scope, answering)):
        pytest.fail("\n".join(f"to {fold(names)} {cause}" for cause, names in failures.items()))
    if silent:
        others = f"; the routes to {fold(answering)} work" if answering else ""
        raise NotTriedError(f"{fold(silent)} is unreachable{others}")
    record_property("detail", f"to {fold(answering)}" + ", a sample" * verify_scope.routes_are_sampled)


def _ports(login: Host, scope: Scope, targets: list[str]) -> list[tuple[str, str]]:
    ports = [(name, "22") for name in targets]
    if scope.controller:
        settings = login.run("grep -i Port= /etc/slurm/slurm.conf").stdout
        slurmd, slurmctld = _port(settings, "SlurmdPort", "6818"), _port(settings, "SlurmctldPort", "6817")
        ports += [(name, slurmd) for name in targets if "compute" in scope.node(name).groups]
        ports += [(name, slurmctld) for name in targets if name == scope.controller]
    return list(dict.fromkeys(ports))


def _port(settings: str, key: str, default: str) -> str:
    found = re.search(rf"^\s*{key}=(\d+)", settings, re.IGNORECASE | re.MULTILINE)
    return found[1] if found else default


def _probe(login: Host, ports: list[tuple[str, str]]) -> dict[str, list[str]]:
    timeout = Backend.connections.timeout
    lines = "".join(f"{name} {port}\n" for name, port in ports).encode()
    done = login.run("python3 -Ic %s %s", PROBE, str(timeout), stdin=lines, timeout=timeout + COMMAND_TIMEOUT)
    if done.failed:
        raise NotTriedError(done.stderr.strip().rpartition("\n")[2])
    failures: dict[str, list[str]] = {}
    for name, port, cause in sorted(re.findall(r"^failed (\S+) (\d+) (.*)", done.stdout, re.MULTILINE)):
        failures.setdefault(f"port {port}: {cause}", []).append(name)
    return failures
