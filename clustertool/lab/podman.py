"""Podman, called so that it makes no networks and leaves no cgroups of its own on the host."""

import json
import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clustertool.images.host import run

LAB_LABEL = "clustertool.lab"
MOST_FILES = 524288
MOST_PROCESSES = 16384
CGROUPS = Path("/sys/fs/cgroup")
_MONITOR_SECONDS = 10


@dataclass(frozen=True)
class Container:
    name: str
    running: bool
    labels: dict[str, str]


def host_runs_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def podman(*arguments: str | Path) -> str:
    # crun refuses hosts with hybrid cgroups.
    manager = "systemd" if host_runs_systemd() else "cgroupfs"
    return run("podman", "--runtime=runc", f"--cgroup-manager={manager}", *arguments)


def containers_of(lab_id: str) -> list[Container]:
    listed = json.loads(podman("ps", "--all", "--format=json", f"--filter=label={LAB_LABEL}={lab_id}"))
    return [Container(item["Names"][0], item["State"] == "running", item["Labels"]) for item in listed]


def remove(*names: str) -> None:
    if names:
        podman("rm", "--force", "--ignore", "--time=0", *names)


def common_options(lab_id: str) -> list[str]:
    return [
        f"--label={LAB_LABEL}={lab_id}",
        f"--cgroup-parent={_cgroup(lab_id)}",
        "--pull=never",
        "--no-hosts",
        "--http-proxy=false",
        "--security-opt=label=disable",
        # Podman's defaults are more than a root without CAP_SYS_RESOURCE may ask for.
        f"--ulimit=nofile={_limit(resource.RLIMIT_NOFILE, MOST_FILES)}",
        f"--ulimit=nproc={_limit(resource.RLIMIT_NPROC, MOST_PROCESSES)}",
    ]


def _limit(kind: int, most: int) -> int:
    _, hard = resource.getrlimit(kind)
    return most if hard == resource.RLIM_INFINITY else min(hard, most)


def remove_cgroups(lab_id: str) -> None:
    name = _cgroup(lab_id).lstrip("/")
    if host_runs_systemd():
        run("systemctl", "stop", name)
    # Podman's monitor outlives its container by a moment, and keeps its cgroup busy.
    deadline = time.monotonic() + _MONITOR_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            return _remove_cgroup_trees(name)
        time.sleep(0.1)
    return _remove_cgroup_trees(name)


def _remove_cgroup_trees(name: str) -> None:
    for top in [*CGROUPS.glob(name), *CGROUPS.glob(f"*/{name}")]:
        for folder in sorted(top.glob("**/"), reverse=True):
            folder.rmdir()


def _cgroup(lab_id: str) -> str:
    # A dash would make systemd create a parent slice, which would stay.
    return f"clustertool_{lab_id}.slice" if host_runs_systemd() else f"/clustertool_{lab_id}"


def ensure_volume(name: str) -> None:
    if not _has_volume(name):
        podman("volume", "create", name)


def remove_volume(name: str) -> None:
    if _has_volume(name):
        podman("volume", "rm", "--force", name)


def _has_volume(name: str) -> bool:
    return name in podman("volume", "ls", "--quiet").split()
