"""Instances as containers of the broker's own node.

Each has a folder, which only root can reach and which no reboot outlasts. A lock on the owner's folder
covers making and removing it. Instances share the node's network, since compute nodes call `srun` back.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clustertool.errors import ClustertoolError
from clustertool.logins.backend import (
    CAPABILITIES,
    COMMAND,
    FILES,
    NOT_READY,
    PENDING,
    READY,
    TERMINATING,
    Access,
    Instance,
    Order,
)
from clustertool.logins.programs import output_of
from clustertool.logins.settings import RUNTIME, Settings, Volume

PODMAN = ("podman", "--runtime=runc")  # crun refuses hosts with hybrid cgroups.
REPOSITORY = "localhost/clustertool-logins"
BROKER_LABEL = "clustertool.broker"
MOST_PROCESSES = 4096
_MOUNT_FLAGS = "nosuid,nodev,rslave"  # What the node mounts later, as after a server's absence, appears too.


class Podman:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._top = RUNTIME / settings.broker / "owners"

    def find(self, owner: str) -> Access | None:
        record = self._record(owner)
        return self._access(record) if record and record["pid"] else None

    def create(self, order: Order) -> Access:
        with self._locked(order.owner):
            if found := self.find(order.owner):
                return found
            self._remove(order.owner)
            try:
                return self._start(order)
            except BaseException:
                self._remove(order.owner)
                raise

    def discard_if_ended(self, owner: str) -> None:
        if not _is_running(self._record(owner)):
            with self._locked(owner):
                record = self._record(owner)
                if not _is_running(record):
                    has_failed = record and record["pid"] and not self._socket(owner).exists()
                    cause = _last_words(self._folder(owner) / "log") if has_failed else ""
                    self._remove(owner)
                    if has_failed:
                        raise ClustertoolError(f"the instance ended as it started: {cause}")

    def instances(self) -> list[Instance]:
        return [self._describe(record) for record in map(self._record, self._owners()) if record]

    def delete(self, instance: Instance) -> None:
        with self._locked(instance.owner):
            if (record := self._record(instance.owner)) and record["name"] == instance.name:
                self._remove(instance.owner)

    def sweep(self) -> None:
        if not (swept := self._top.with_name("swept")).exists():
            self._remove_strays()
            swept.touch()
        for owner in self._owners():
            if not _is_running(self._record(owner)):
                with suppress(BlockingIOError), self._locked(owner, fcntl.LOCK_NB):
                    if not _is_running(self._record(owner)):
                        self._remove(owner)

    def _remove_strays(self) -> None:
        """A power cut leaves containers, but no records. A new one's record comes before the container."""
        listing = (
            "ps",
            "--all",
            "--format={{.Names}}",
            f"--filter=label={BROKER_LABEL}={self._settings.broker}",
        )
        names = output_of(*PODMAN, *listing, what="listing containers").split()
        for name in set(names).difference(each.name for each in self.instances()):
            _remove_container(name)

    def _folder(self, owner: str) -> Path:
        return self._top / owner

    def _owners(self) -> list[str]:
        return sorted(path.name for path in self._top.glob("*"))

    def _record(self, owner: str) -> dict[str, Any] | None:
        try:
            return dict(json.loads((self._folder(owner) / "record.json").read_bytes()))
        except FileNotFoundError:
            return None

    def _store(self, record: dict[str, Any]) -> None:
        draft = self._folder(record["owner"]) / "record.new"
        draft.write_text(json.dumps(record))
        draft.replace(draft.with_suffix(".json"))

    def _socket(self, owner: str) -> Path:
        return self._folder(owner) / "files" / "ssh"

    def _access(self, record: dict[str, Any]) -> Access:
        return Access(record["name"], str(self._socket(record["owner"])), record["keys"])

    def _describe(self, record: dict[str, Any]) -> Instance:
        if _is_running(record):
            state = READY if self._socket(record["owner"]).exists() else NOT_READY
        else:
            state = TERMINATING if record["pid"] else PENDING
        name, owner, class_name, image = (record[key] for key in ("name", "owner", "class", "image"))
        return Instance(name, owner, class_name, image, state, record["created"], socket.gethostname())

    @contextmanager
    def _locked(self, owner: str, flags: int = 0) -> Iterator[None]:
        """The folder goes with its last content, so a lock that was waited for may be on a deleted one."""
        folder = self._folder(owner)
        RUNTIME.mkdir(mode=0o700, exist_ok=True)
        while True:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                handle = os.open(folder, os.O_RDONLY)
            except FileNotFoundError:
                continue
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | flags)
                if os.fstat(handle).st_nlink:
                    try:
                        yield
                    finally:
                        with suppress(OSError):
                            folder.rmdir()
                    return
            finally:
                os.close(handle)

    def _start(self, order: Order) -> Access:
        settings, folder = self._settings, self._folder(order.owner)
        record = {
            **{"format": 1, "name": order.name, "owner": order.owner, "keys": order.keys, "pid": 0},
            **{"class": settings.class_name, "image": settings.image, "created": time.time()},
        }
        self._store(record)  # First, so that the container can be found if this process is killed.
        (folder / "files").mkdir(mode=0o700)
        for name, text in order.files.items():
            (folder / "files" / name).write_text(text, "utf-8")
        output_of(
            *(*PODMAN, "run", "--detach", "--rm", "--pull=never", "--http-proxy=false"),
            *(f"--name={order.name}", f"--hostname={order.name}", f"--pidfile={folder}/pid"),
            *(f"--label={BROKER_LABEL}={settings.broker}", "--log-driver=k8s-file"),
            *(f"--log-opt=path={folder}/log", "--log-opt=max-size=64kb"),
            *("--network=host", "--ulimit=host", f"--pids-limit={MOST_PROCESSES}"),
            *("--cap-drop=all", f"--cap-add={','.join(CAPABILITIES)}", "--security-opt=no-new-privileges"),
            "--security-opt=label=disable",  # Relabelling home folders would lock the node's own users out.
            *_resource_options(settings),
            *map(_mount_option, [*order.volumes, Volume(FILES, f"{folder}/files", False, {})]),
            *(f"{REPOSITORY}/{settings.image}:current", *COMMAND, f"{FILES}/ssh"),
            what="starting the instance",
        )
        pid = int((folder / "pid").read_text())
        record |= {"pid": pid, "start_time": _start_time(pid)}
        self._store(record)
        return self._access(record)

    def _remove(self, owner: str) -> None:
        """No volume is ever mounted below the folder: podman mounts them in the container's namespace."""
        if record := self._record(owner):
            _remove_container(record["name"])
        for path in self._folder(owner).iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _remove_container(name: str) -> None:
    output_of(*PODMAN, "rm", "--force", "--ignore", "--time=0", name, what=f"removing {name}")


def _start_time(pid: int) -> str | None:
    """Tells a process from a later one with its ID."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19].decode()
    except (FileNotFoundError, ProcessLookupError):
        return None


def _is_running(record: dict[str, Any] | None) -> bool:
    return bool(record and record.get("start_time") and record["start_time"] == _start_time(record["pid"]))


def _last_words(log: Path) -> str:
    """A line of the log is a time, a stream, a flag and the text."""
    lines = log.read_text("utf-8", "replace").splitlines() if log.exists() else []
    return lines[-1].split(" ", 3)[-1] if lines else "it gave no reason"


def _resource_options(settings: Settings) -> Iterator[str]:
    if memory := settings.limit.get("memory"):
        yield from (f"--memory={memory}m", f"--memory-swap={memory}m")
    if cpu := settings.limit.get("cpu"):
        yield f"--cpus={cpu / 1000}"
    if memory := settings.request.get("memory"):
        yield f"--memory-reservation={memory}m"
    if cpu := settings.request.get("cpu"):
        yield f"--cpu-shares={min(cpu * 1024 // 1000, 262_144)}"


def _mount_option(volume: Volume) -> str:
    if ":" in volume.path:
        raise ClustertoolError(f"podman can't mount {volume.path}, which has a colon in its name")
    return f"--volume={volume.source}:{volume.path}:{'ro' if volume.read_only else 'rw'},{_MOUNT_FLAGS}"


def backend(settings: Settings) -> Podman:
    return Podman(settings)
