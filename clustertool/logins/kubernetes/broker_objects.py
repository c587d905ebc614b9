"""The objects of a broker: its namespace, its rights, its replicas and their Service."""

from __future__ import annotations

from pathlib import Path

from clustertool.logins.kubernetes.api import ACCOUNT
from clustertool.logins.kubernetes.containerd import BROKER_IMAGE
from clustertool.logins.kubernetes.kubectl import Object
from clustertool.logins.kubernetes.pods import HOSTNAME, PART, host_folder, pod_spec
from clustertool.logins.settings import Settings, Volume

LABELS = {PART: "broker"}
HIDDEN = ("/etc/kubernetes", "/etc/munge")  # Their keys would outweigh any limit on a replica's rights.
_PROGRAM = "/usr/local/libexec/clustertool/broker"
_RBAC = "rbac.authorization.k8s.io"
# Services and Secrets go with their Job, and are never searched for.
_RULES = (
    {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "delete", "get", "list"]},
    {"apiGroups": [""], "resources": ["secrets", "services"], "verbs": ["create", "get"]},
    {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]},
)


def namespace(settings: Settings) -> Object:
    # The other levels forbid the host's folders and network.
    labels = {**LABELS, "pod-security.kubernetes.io/enforce": "privileged"}
    labels["clustertool/node"] = settings.backend_settings["node"]  # the one that may delete it
    metadata = {"name": settings.backend_settings["namespace"], "labels": labels}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def contents(settings: Settings, settings_file: Path, version: str) -> list[Object]:
    """Replicas are replaced when `version` changes."""
    metadata = {"name": ACCOUNT, "labels": LABELS}
    account = {"kind": "ServiceAccount", "name": ACCOUNT, "namespace": settings.backend_settings["namespace"]}
    binding = {"roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": ACCOUNT}, "subjects": [account]}
    replicas = _replicas(settings, settings_file, version)
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        {"apiVersion": f"{_RBAC}/v1", "kind": "Role", "metadata": metadata, "rules": _RULES},
        {"apiVersion": f"{_RBAC}/v1", "kind": "RoleBinding", "metadata": metadata, **binding},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": replicas},
        _service(settings, metadata),
    ]


def _replicas(settings: Settings, settings_file: Path, version: str) -> Object:
    site = settings.backend_settings
    container = {
        "name": "broker",
        "image": BROKER_IMAGE,
        "command": [_PROGRAM, "serve", str(settings_file)],
        "env": [{"name": "PATH", "value": "/usr/sbin:/usr/bin"}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        # Not for the whole of its life, since sshd logs every knock and may penalise it.
        "startupProbe": {"tcpSocket": {"port": "ssh"}, "periodSeconds": 1, "failureThreshold": 60},
    }
    folders = [host_folder(path, True) for path in ("/usr", "/etc", *site["folders"])]
    covers = [Volume(path, "", True, {"emptyDir": {}}) for path in HIDDEN]
    pod = pod_spec(settings, container, [*folders, *covers], settings.port)
    apart = [{"labelSelector": {"matchLabels": LABELS}, "topologyKey": HOSTNAME}]
    pod["affinity"]["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": apart}
    # The pause process then reaps what sessions leave behind.
    pod |= {"serviceAccountName": ACCOUNT, "shareProcessNamespace": True}
    return {
        "replicas": site["replicas"],
        "selector": {"matchLabels": LABELS},
        # All at once: one by one would stall for good while a host is down or barred.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": "100%"}},
        "template": {
            "metadata": {"labels": LABELS, "annotations": {"clustertool/version": version}},
            "spec": pod,
        },
    }


def _service(settings: Settings, metadata: Object) -> Object:
    declared = settings.backend_settings["service"]
    ports = [{"name": "ssh", "port": settings.port, "targetPort": "ssh", "protocol": "TCP"}]
    spec = {"type": declared["type"], "selector": LABELS, "ports": ports}
    if declared["type"] != "ClusterIP":
        spec["externalTrafficPolicy"] = "Local"  # It keeps users' own addresses.
    metadata = {**metadata, "annotations": declared["annotations"]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
