"""The Kubernetes back end: a namespace for each broker, with its replicas and its instances."""

from __future__ import annotations

from clustertool.logins.kubernetes.api import open_api
from clustertool.logins.kubernetes.instances import Kubernetes
from clustertool.logins.settings import Settings


def backend(settings: Settings) -> Kubernetes:
    return Kubernetes(settings, open_api(settings))
