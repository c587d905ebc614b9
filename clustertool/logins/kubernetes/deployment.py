"""Compares a broker's objects with those in Kubernetes, and applies them. Runs on the broker's node."""

from __future__ import annotations

import hashlib
import json
import re
import time
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins.kubernetes import broker_objects
from clustertool.logins.kubernetes.kubectl import Object, items, kubectl
from clustertool.logins.kubernetes.pods import HOSTNAME, PART, is_ready, trouble
from clustertool.logins.settings import read_settings

READY_SECONDS = 60
_AS_OWNER = ("--server-side", "--force-conflicts", "--field-manager=clustertool")
_CHANGE = re.compile(r"^diff .*\.(\w+)\.[\w-]*\.[\w-]+$|^([-+] (?! +generation:).*)", re.MULTILINE)


class Deployment:
    def __init__(self, settings_file: Path) -> None:
        self._file = settings_file
        self._settings = read_settings(settings_file)

    def differences(self) -> list[str]:
        settings = self._settings
        namespace = broker_objects.namespace(settings)
        if not kubectl(settings, "get", "--ignore-not-found", "--output=name", objects=[namespace]):
            return [f"there is no namespace {namespace['metadata']['name']}"]
        diff = kubectl(settings, "diff", *_AS_OWNER, objects=[namespace, *self._contents()])
        if diff:
            return [f"its {kind} differs" if kind else line for kind, line in _CHANGE.findall(diff)]
        pods = self._pods()
        return [] if any(map(is_ready, pods)) else [_none_is_ready(pods)]

    def apply(self) -> None:
        settings = self._settings
        known = {node["metadata"]["labels"].get(HOSTNAME) for node in items(settings, "nodes")}
        if missing := [host for host in settings.backend_settings["hosts"] if host not in known]:
            hint = "join it to Kubernetes under that name, or leave it out of logins.kubernetes.hosts"
            raise ClustertoolError(f"Kubernetes has no node with the label {HOSTNAME}={missing[0]}", hint)
        kubectl(
            settings, "apply", *_AS_OWNER, objects=[broker_objects.namespace(settings), *self._contents()]
        )
        deadline = time.monotonic() + READY_SECONDS
        while not self._has_settled() and time.monotonic() < deadline:
            time.sleep(0.5)
        if not any(map(is_ready, pods := self._pods())):
            raise ClustertoolError(_none_is_ready(pods))

    def _contents(self) -> list[Object]:
        """A replica reads the rest of its settings at each login, so those end nobody's session."""
        settings = self._settings
        version = hashlib.sha256(json.dumps([settings.sshd, settings.shells], sort_keys=True).encode())
        code = Path(__file__).parents[2].rglob("*.py")
        sshd = [Path("/etc/ssh/sshd_config"), *Path("/etc/ssh/sshd_config.d").glob("*.conf")]
        for path in sorted((*code, *sshd)):
            version.update(path.read_bytes())
        return broker_objects.contents(settings, self._file, version.hexdigest()[:16])

    def _pods(self) -> list[Object]:
        return items(self._settings, "pods", f"--selector={PART}=broker")

    def _has_settled(self) -> bool:
        """A replica that no host will take is not waited for."""
        found = items(self._settings, "deployments,pods", f"--selector={PART}=broker")
        deployment, *pods = found
        status, wanted = deployment["status"], deployment["spec"]["replicas"]
        placed = [pod for pod in pods if "nodeName" in pod["spec"]]
        return (
            status.get("observedGeneration") == deployment["metadata"]["generation"]
            and status.get("updatedReplicas") == len(pods) == wanted
            and all(map(is_ready, placed))
            and bool(placed)
        )


def _none_is_ready(pods: list[Object]) -> str:
    return f"no replica is ready: {trouble(pods[0]) if pods else 'Kubernetes has made no pod'}"
