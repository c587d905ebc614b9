"""Enrols users for a virtual login's one-time codes. The secret travels only inside SSH."""

from __future__ import annotations

import base64
import secrets
from typing import Any
from urllib.parse import quote

from clustertool.deploy import remote
from clustertool.errors import ClustertoolError, UsageError
from clustertool.model.cluster import Cluster, Node
from clustertool.workflows.changes import fleet_of

SECRET_BYTES = 20  # RFC 4226, section 4


def choose_logins(cluster: Cluster, name: str | None) -> list[Node]:
    logins = {node.name: node for node in cluster.nodes.values() if node.virtual_login}
    if not logins:
        raise UsageError("the cluster has no virtual login", "give a node `virtual_login`, and deploy")
    if name is not None and name not in logins:
        raise UsageError(f"{name!r} is not a virtual login", f"there are: {', '.join(logins)}")
    return [logins[name]] if name else list(logins.values())


def choose_login(cluster: Cluster, name: str | None) -> Node:
    first, *others = choose_logins(cluster, name)
    if others:
        raise UsageError("there are several virtual logins", f"name one, such as --node {first.name}")
    return first


def enrol(cluster: Cluster, node: Node, user: str, replace: bool) -> str:
    """Returns the otpauth address that an authenticator takes."""
    secret = base64.b32encode(secrets.token_bytes(SECRET_BYTES)).decode()
    group = cluster.protected[node.virtual_login or ""].group
    _call(cluster, [node], "enrol", user=user, group=group, secret=secret, replace=replace)
    return (
        f"otpauth://totp/{cluster.name}:{quote(f'{user}@{node.name}')}?secret={secret}&issuer={cluster.name}"
    )


def remove(cluster: Cluster, node: Node, user: str) -> None:
    _call(cluster, [node], "remove", user=user)


def enrolled(cluster: Cluster, nodes: list[Node]) -> dict[str, list[str]]:
    return _call(cluster, nodes, "enrolled")


def _call(cluster: Cluster, nodes: list[Node], function: str, **arguments: Any) -> dict[str, Any]:
    with fleet_of(cluster) as fleet:
        requests = {node.name: arguments for node in nodes}
        replies = sorted(
            remote.call(fleet, f"otp.enrolments.{function}", requests, timeout=remote.ANSWER_SECONDS)
        )
    if faults := [f"{reply.name}: {reply.error}" for reply in replies if reply.error]:
        raise ClustertoolError("\n".join(faults))
    return {reply.name: reply.value for reply in replies}
