"""Instances as Jobs. Replicas share nothing but the API server, and may die between any two requests.

The Job comes first and owns the rest, so whatever exists of an instance goes when its Job does.
"""

from __future__ import annotations

import base64
import calendar
import random
import time
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins.backend import (
    NOT_READY,
    PENDING,
    READY,
    TERMINATING,
    WAITING,
    Access,
    Instance,
    Order,
)
from clustertool.logins.kubernetes import instance_objects as objects
from clustertool.logins.kubernetes.api import Api
from clustertool.logins.kubernetes.instance_objects import CLASS, IMAGE, KEY_PREFIX, NAME, OWNER
from clustertool.logins.kubernetes.kubectl import Object
from clustertool.logins.kubernetes.pods import PART, condition, container_state, is_ready, trouble
from clustertool.logins.settings import Settings

MAKING_SECONDS = 10  # after which a Job with no Secret has lost the replica that was making it
SCHEDULING_SECONDS = 10  # A predecessor may be giving up its memory or CPUs just now.
STARTING_SECONDS = 120
DELETING_SECONDS = 60
_NEVER_STARTS = ("ErrImageNeverPull", "CreateContainerConfigError", "CreateContainerError")
_PORT_IS_TAKEN = ("didn't have free ports", "Address already in use")


class Kubernetes:
    def __init__(self, settings: Settings, api: Api) -> None:
        self._settings = settings
        self._api = api

    def find(self, owner: str) -> Access | None:
        job = self._job(owner)
        return self._access(job) if job and not _has_ended(job) else None

    def create(self, order: Order) -> Access:
        deadline = time.monotonic() + 2 * MAKING_SECONDS
        while time.monotonic() < deadline:
            job = self._job(order.owner) or self._make(order)
            if job and not _has_ended(job) and (access := self._access(job)):
                return access
            if job and (_has_ended(job) or _age(job) > MAKING_SECONDS):
                self._api.delete("jobs", job)
            time.sleep(0.1)
        raise ClustertoolError("Kubernetes has yet to remove your last instance; try again")

    def discard_if_ended(self, owner: str) -> None:
        if not (job := self._job(owner)):
            return
        pod = self._pod(job)
        cause = _why_it_never_starts(job, pod)
        if cause or _has_ended(job) or (pod and _is_lost(pod)):
            self._api.delete("jobs", job)
        if cause and not any(words in cause for words in _PORT_IS_TAKEN):
            raise ClustertoolError(f"the instance can't start: {cause}")

    def instances(self) -> list[Instance]:
        pods = {_name(pod): pod for pod in self._all("pods")}
        return [_describe(job, pods.get(_name(job))) for job in self._all("jobs")]

    def delete(self, instance: Instance) -> None:
        if (job := self._job(instance.owner)) and _name(job) == instance.name:
            self._api.delete("jobs", job)
        deadline = time.monotonic() + DELETING_SECONDS
        while self._api.select("pods", f"{NAME}={instance.name}") or any(
            self._api.get(kind, instance.name) for kind in ("services", "secrets")
        ):
            if time.monotonic() > deadline:
                raise ClustertoolError(f"{instance.name} is deleted, but {instance.host} has yet to stop it")
            time.sleep(0.2)

    def sweep(self) -> None:
        """Kubernetes removes the Jobs that have ended. This removes those that never began."""
        for job in self._all("jobs"):
            if not job["status"].get("ready") and _age(job) > STARTING_SECONDS:
                pod = self._pod(job)
                if not pod or pod["status"]["phase"] == "Pending":
                    self._api.delete("jobs", job)

    def _all(self, kind: str) -> list[Object]:
        return self._api.select(kind, f"{PART}=instance")

    def _job(self, owner: str) -> Object | None:
        return self._api.get("jobs", objects.job_name(owner))

    def _pod(self, job: Object) -> Object | None:
        return next(iter(self._api.select("pods", f"{NAME}={_name(job)}")), None)

    def _make(self, order: Order) -> Object | None:
        """A port that turns out to be taken costs another try."""
        self._require_home(order)
        port = random.SystemRandom().choice(objects.HOST_PORTS)
        if job := self._api.create("jobs", objects.job(self._settings, order, port)):
            try:
                self._api.create("services", objects.service(order, job))
                self._api.create("secrets", objects.secret(order, job))  # Last, for no pod starts without it.
            except ClustertoolError:
                self._api.delete("jobs", job)
                raise
        return job

    def _require_home(self, order: Order) -> None:
        """The kubelet would wait for it, and tell only in an event. Elsewhere than here, we can't see."""
        folders = self._settings.backend_settings["folders"]
        for home in (Path(each.path) for each in order.volumes if each not in self._settings.volumes):
            if any(map(home.is_relative_to, folders)) and not home.is_dir():
                raise ClustertoolError(f"your home folder {home} does not exist")

    def _access(self, job: Object) -> Access | None:
        name = _name(job)
        if not (secret := self._api.get("secrets", name)) or not (service := self._api.get("services", name)):
            return None
        keys = {
            key.removeprefix(KEY_PREFIX): base64.b64decode(value).decode()
            for key, value in secret["data"].items()
            if key.startswith(KEY_PREFIX)
        }
        return Access(name, (service["spec"]["clusterIP"], objects.SERVICE_PORT), keys)


def _name(found: Object) -> str:
    return str(found["metadata"]["labels"][NAME])


def _created(found: Object) -> float:
    return calendar.timegm(time.strptime(found["metadata"]["creationTimestamp"], "%Y-%m-%dT%H:%M:%SZ"))


def _age(found: Object) -> float:
    return time.time() - _created(found)


def _has_ended(job: Object) -> bool:
    return bool(job["status"].get("succeeded") or job["status"].get("failed") or condition(job, "Failed"))


def _is_lost(pod: Object) -> bool:
    """It has finished, or its host no longer reports and is marked down."""
    phase = pod["status"]["phase"]
    return phase in ("Succeeded", "Failed") or (phase == "Running" and not is_ready(pod))


def _why_it_never_starts(job: Object, pod: Object | None) -> str | None:
    is_overdue = _age(job) > SCHEDULING_SECONDS
    if not pod:
        was_refused = is_overdue and "ready" in job["status"] and not job["status"].get("active")
        return (
            "Kubernetes makes no pod for it; a quota may be used up"
            if was_refused and not _has_ended(job)
            else None
        )
    has_crashed = container_state(pod, "terminated").get("exitCode") and _age(job) < STARTING_SECONDS
    has_no_host = is_overdue and condition(pod, "PodScheduled").get("reason") == "Unschedulable"
    is_stuck = container_state(pod, "waiting").get("reason") in _NEVER_STARTS
    return trouble(pod) if has_crashed or has_no_host or is_stuck else None


def _describe(job: Object, pod: Object | None) -> Instance:
    notes, host = job["metadata"]["annotations"], pod["spec"].get("nodeName", "") if pod else ""
    if _has_ended(job) or (pod and pod["status"]["phase"] in ("Succeeded", "Failed")):
        state = TERMINATING
    elif pod and pod["status"]["phase"] == "Running":
        state = READY if is_ready(pod) else NOT_READY
    else:
        state = WAITING if host else PENDING
    return Instance(_name(job), notes[OWNER], notes[CLASS], notes[IMAGE], state, _created(job), host)
