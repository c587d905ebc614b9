"""What a reboot asks of the nodes themselves, and of the boot node."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping
from typing import NamedTuple

from clustertool.deploy.boot_server import BootServer, BootState
from clustertool.fanout.fleet import Fleet, Result
from clustertool.model.cluster import Cluster
from clustertool.secrets.redaction import Redactor

ANSWER_SECONDS = 30
CHECK_SECONDS = 600
_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
_PROBE = (
    f'echo "$({_BOOT_ID}) $(systemctl is-system-running)"; '
    "systemctl list-units --state=failed --type=service,mount --plain --no-legend | cut -d' ' -f1"
)


class Probe(NamedTuple):
    boot: str = ""  # differs after every boot
    system: str = ""  # as `systemctl is-system-running` says
    failed: tuple[str, ...] = ()
    error: str = ""  # why there is no answer


class Machines:
    def __init__(self, cluster: Cluster, fleet: Fleet, names: Collection[str]) -> None:
        self._fleet = fleet
        is_needed = any(cluster.nodes[name].boot != "other" for name in names)
        self._server = BootServer(cluster, fleet) if is_needed else None

    def boot_states(self) -> dict[str, BootState]:
        return self._server.nodes() if self._server else {}

    def probe(self, names: Collection[str]) -> dict[str, Probe]:
        """Over new connections, since a held one to a node that has gone down would only time out."""
        probes = {}
        for result in self._run(names, _PROBE, ANSWER_SECONDS, fresh=True):
            words = Redactor(())(result.stdout.decode(errors="replace")).split()
            answered = result.status == 0 and len(words) >= 2
            probes[result.name] = (
                Probe(words[0], words[1], tuple(words[2:])) if answered else Probe(error=_cause(result))
            )
        return probes

    def reboot(self, boots: Mapping[str, str]) -> dict[str, str]:
        """Reboots each node that is still in the boot given. Returns why some refused."""
        script = f'grep -qx "$({_BOOT_ID})" || exit 0; systemctl --no-block reboot'
        results = self._run(boots, script, ANSWER_SECONDS, fresh=True, stdin="\n".join(boots.values()))
        # A connection that breaks off is what a reboot looks like.
        return {
            each.name: _cause(each) for each in results if each.unreachable or 0 < (each.status or 0) < 128
        }

    def check(self, names: Collection[str], command: str | None) -> dict[str, str]:
        """Runs the site's check, and returns why it failed on some."""
        self._run(names, "true", self._fleet.connect_timeout)  # Uses up a connection held from before.
        results = self._run(names, command, CHECK_SECONDS, fresh=True) if command else []
        return {result.name: _cause(result) for result in results if result.status != 0}

    def _run(
        self, names: Collection[str], script: str, timeout: float, fresh: bool = False, stdin: str = ""
    ) -> list[Result]:
        if not names:
            return []
        command = shlex.join(["sh", "-c", script])
        return list(
            self._fleet.run(names, command, stdin=stdin.encode(), timeout=timeout, sudo=True, fresh=fresh)
        )


def _cause(result: Result) -> str:
    said = result.error or (result.stderr.strip() or result.stdout.strip()).decode(errors="replace")
    return Redactor(())(said or f"status {result.status}").splitlines()[-1]
