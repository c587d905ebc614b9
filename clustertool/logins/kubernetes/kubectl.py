"""The site's kubectl with the site's credentials, which only the broker's node has."""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any

from clustertool.errors import ClustertoolError
from clustertool.logins.settings import Settings
from clustertool.node.commands import ENVIRONMENT

Object = dict[str, Any]
_OPTIONS = ("--request-timeout=15s", "--cache-dir=/run/clustertool-kubectl")


def kubectl(settings: Settings, *arguments: str, objects: list[Object] | None = None) -> str:
    site = settings.backend_settings
    if not os.path.isfile(site["kubeconfig"]):
        hint = "name the file under logins.kubernetes.kubeconfig, or write `vault` there"
        raise ClustertoolError(f"there is no kubeconfig at {site['kubeconfig']}", hint)
    command = ["kubectl", f"--kubeconfig={site['kubeconfig']}", f"--namespace={site['namespace']}", *_OPTIONS]
    try:
        done = subprocess.run(
            [*command, *arguments, *(["--filename=-"] if objects else [])],
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}) if objects else "",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=ENVIRONMENT,
        )
    except FileNotFoundError:
        raise ClustertoolError("kubectl is not installed on this node") from None
    has_differences = arguments[0] == "diff" and done.returncode == 1 and done.stdout
    if done.returncode and not has_differences:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise ClustertoolError(f"kubectl {arguments[0]} failed: {cause}")
    return done.stdout


def items(settings: Settings, kind: str, *options: str) -> list[Object]:
    return list(json.loads(kubectl(settings, "get", kind, "--output=json", *options))["items"])
