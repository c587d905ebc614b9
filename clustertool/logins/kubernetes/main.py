"""What deploy runs on Kubernetes hosts. A check prints a line for each difference, and then has status 1.

`check-objects|apply-objects|check-host|prepare-host BROKER...`, `has-image NAME ID`, `add-image NAME ID TREE`
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins.kubernetes import containerd
from clustertool.logins.kubernetes.broker_objects import HIDDEN
from clustertool.logins.kubernetes.deployment import Deployment
from clustertool.logins.settings import read_settings


def _file(broker: str) -> Path:
    return Path(f"/etc/clustertool/brokers/{broker}.json")


def _check_objects(*brokers: str) -> list[str]:
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda broker: Deployment(_file(broker)).differences(), brokers)
        return [f"{broker}: {line}" for broker, lines in zip(brokers, found) for line in lines]


def _apply_objects(*brokers: str) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda broker: Deployment(_file(broker)).apply(), brokers))


def _check_host(*brokers: str) -> list[str]:
    _require_volumes(brokers)
    missing = [f"there is no {folder}" for folder in HIDDEN if not os.path.isdir(folder)]
    return missing if containerd.has_broker_image() else [*missing, "containerd lacks the brokers' image"]


def _prepare_host(*brokers: str) -> None:
    _require_volumes(brokers)
    for folder in HIDDEN:  # A replica's /etc is read-only, so only a folder that is there can be covered.
        os.makedirs(folder, 0o700, exist_ok=True)
    containerd.add_broker_image()


def _require_volumes(brokers: tuple[str, ...]) -> None:
    """containerd would make an empty folder in the place of a missing one."""
    for broker in brokers:
        for volume in read_settings(_file(broker)).volumes:
            if not volume.kubernetes and not os.path.exists(volume.source):
                raise ClustertoolError(f"instances of {broker} mount {volume.source}, which this host lacks")


def _has_image(name: str, identity: str) -> list[str]:
    return [] if containerd.has_image(containerd.instance_image(name), identity) else [f"it lacks {name}"]


def _add_image(name: str, identity: str, tree: str) -> None:
    containerd.add_image(containerd.instance_image(name), identity, Path(tree))


_VERBS: dict[str, Callable[..., list[str] | None]] = {
    "check-objects": _check_objects,
    "apply-objects": _apply_objects,
    "check-host": _check_host,
    "prepare-host": _prepare_host,
    "has-image": _has_image,
    "add-image": _add_image,
}


def main() -> None:
    verb, *arguments = sys.argv[1:]
    try:
        differences = _VERBS[verb](*arguments)
    except (ClustertoolError, OSError) as error:
        # A plan shows only what a check prints to stdout.
        print(error, file=sys.stdout if verb.startswith("check") else sys.stderr)
        sys.exit(1)
    if differences:
        print("\n".join(differences))
        sys.exit(1)
