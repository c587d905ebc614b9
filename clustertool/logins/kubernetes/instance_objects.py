"""The Job of an instance, and the Service and Secret that it owns."""

from __future__ import annotations

import hashlib
import re

from clustertool.logins.backend import COMMAND, FILES, Order
from clustertool.logins.kubernetes.containerd import instance_image
from clustertool.logins.kubernetes.kubectl import Object
from clustertool.logins.kubernetes.pods import PART, host_folder, pod_spec
from clustertool.logins.settings import Settings, Volume

NAME, OWNER, CLASS, IMAGE = (f"clustertool/{each}" for each in ("instance", "owner", "class", "image"))
KEY_PREFIX = "broker."
SERVICE_PORT = 22
HOST_PORTS = range(20_000, 30_000)  # below Kubernetes' node ports and the kernel's own
_KEPT_SECONDS = 5  # for the login that waits for it to read why it failed
_START_SECONDS = 120  # Kubernetes counts from the making of the Job, and the instance from its start.


def job_name(owner: str) -> str:
    """It follows from the owner, so that of any logins that race, the API server lets one make it."""
    readable = re.sub("[^a-z0-9]+", "-", owner.lower())[:32].strip("-")
    return f"of-{readable}-{hashlib.sha256(owner.encode()).hexdigest()[:16]}"


def job(settings: Settings, order: Order, port: int) -> Object:
    container = {
        "name": "instance",
        "image": instance_image(settings.image),
        "command": [*COMMAND, str(port)],
        "resources": {"limits": _amounts(settings.limit), "requests": _amounts(settings.request)},
    }
    shown = [{"key": name, "path": name} for name in order.files]
    files = {"secret": {"secretName": order.name, "defaultMode": 0o400, "items": shown}}
    volumes = [each if each in settings.volumes else host_folder(each.path, False) for each in order.volumes]
    pod = pod_spec(settings, container, [*volumes, Volume(FILES, "", True, files)], port)
    pod |= {"restartPolicy": "Never", "automountServiceAccountToken": False}
    hard = settings.timeouts["hard"]
    return {
        "metadata": {
            "name": job_name(order.owner),
            "labels": _labels(order),
            "annotations": {OWNER: order.owner, CLASS: settings.class_name, IMAGE: settings.image},
        },
        "spec": {
            "backoffLimit": 0,
            "ttlSecondsAfterFinished": _KEPT_SECONDS,
            "activeDeadlineSeconds": hard and hard + _START_SECONDS,
            "template": {"metadata": {"labels": _labels(order)}, "spec": pod},
        },
    }


def port_of(made: Object) -> int:
    return int(made["spec"]["template"]["spec"]["containers"][0]["ports"][0]["hostPort"])


def service(order: Order, made: Object) -> Object:
    ports = [{"port": SERVICE_PORT, "targetPort": port_of(made)}]
    return {"metadata": _owned(order, made), "spec": {"selector": {NAME: order.name}, "ports": ports}}


def secret(order: Order, made: Object) -> Object:
    """The pod is shown the files only."""
    keys = {KEY_PREFIX + name: text for name, text in order.keys.items()}
    return {"metadata": _owned(order, made), "immutable": True, "stringData": {**order.files, **keys}}


def _labels(order: Order) -> dict[str, str]:
    return {PART: "instance", NAME: order.name}


def _owned(order: Order, made: Object) -> Object:
    owner = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        **{key: made["metadata"][key] for key in ("name", "uid")},
    }
    return {"name": order.name, "labels": _labels(order), "ownerReferences": [owner]}


def _amounts(amounts: dict[str, int]) -> dict[str, str]:
    return {kind: f"{amount}{'m' if kind == 'cpu' else 'Mi'}" for kind, amount in amounts.items()}
