"""The parts of `logins` that only the Kubernetes back end reads."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator

from clustertool.model import values as v
from clustertool.model.sections.base import Section, as_list

VAULT = "vault"


class Kubernetes(Section):
    """The site's Kubernetes: the login nodes that are in it, and a kubeconfig's path there, or `vault`."""

    hosts: Annotated[tuple[v.Name, ...], BeforeValidator(as_list, list[str] | str), v.Distinct] = ()
    kubeconfig: Annotated[
        str,
        v.matching(rf"{VAULT}|(/[\w.@+-]+)+", "a kubeconfig's place", "give an absolute path, or `vault`"),
    ] = "/etc/kubernetes/admin.conf"


class Service(Section):
    """The Kubernetes Service in front of a broker's replicas."""

    type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    annotations: dict[v.Line, v.Line] = {}
