"""What the pods of replicas and of instances have in common."""

from __future__ import annotations

from collections.abc import Iterable

from clustertool.logins.backend import CAPABILITIES
from clustertool.logins.kubernetes.kubectl import Object
from clustertool.logins.settings import Settings, Volume

HOSTNAME = "kubernetes.io/hostname"
PART = "clustertool/part"  # a label: broker or instance


def pod_spec(settings: Settings, container: Object, volumes: Iterable[Volume], port: int) -> Object:
    """The host's network lets compute nodes call `srun` back, and sshd see where a user comes from."""
    named = {f"volume-{number}": volume for number, volume in enumerate(volumes)}
    mounts = [_mount(name, each) for name, each in named.items()]
    placement = [
        {"key": HOSTNAME, "operator": "In", "values": settings.backend_settings["hosts"]},
        {"key": "uas", "operator": "NotIn", "values": ["False", "false"]},
    ]
    required = {"nodeSelectorTerms": [{"matchExpressions": placement}]}
    return {
        "hostNetwork": True,
        "dnsPolicy": "Default",
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 2,
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}},
        "tolerations": [
            {**each, "operator": "Equal" if "value" in each else "Exists"}
            for each in ({"key": "uai_only"}, *settings.tolerations)
        ],
        "volumes": [
            {"name": name, **(each.kubernetes or {"hostPath": {"path": each.source}})}
            for name, each in named.items()
        ],
        "containers": [
            {
                **container,
                "imagePullPolicy": "Never",
                "ports": [{"name": "ssh", "containerPort": port, "hostPort": port, "protocol": "TCP"}],
                "volumeMounts": mounts,
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "capabilities": {
                        "drop": ["ALL"],
                        "add": [*CAPABILITIES, *["NET_BIND_SERVICE"] * (port < 1024)],
                    },
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
            }
        ],
    }


def _mount(name: str, volume: Volume) -> Object:
    mount = {"name": name, "mountPath": volume.path, "readOnly": volume.read_only}
    if not volume.kubernetes or "hostPath" in volume.kubernetes:
        mount["mountPropagation"] = "HostToContainer"  # What the host mounts later appears too.
    return mount


def host_folder(path: str, read_only: bool) -> Volume:
    """Without a type, the runtime would make a missing one, for root."""
    return Volume(path, path, read_only, {"hostPath": {"path": path, "type": "Directory"}})


def condition(found: Object, kind: str) -> Object:
    return next((each for each in found["status"].get("conditions", ()) if each["type"] == kind), {})


def is_ready(pod: Object) -> bool:
    return condition(pod, "Ready").get("status") == "True"


def container_state(pod: Object, state: str, when: str = "state") -> Object:
    """The details, if the container is `waiting`, `running` or `terminated`."""
    statuses = pod["status"].get("containerStatuses") or [{}]
    return dict(statuses[0].get(when, {}).get(state, {}))


def trouble(pod: Object) -> str:
    """Why the pod is not running, as far as it tells."""
    states = (container_state(pod, "terminated"), container_state(pod, "terminated", "lastState"))
    told = (*states, container_state(pod, "waiting"), condition(pod, "PodScheduled"), pod["status"])
    causes = (each.get("message") or each.get("reason") or "" for each in told)
    return next(filter(None, causes), "it gave no reason").strip().rpartition("\n")[2]
