"""The machine that the lab runs on: what it must have, running its programs, and taking turns."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from clustertool.errors import ClustertoolError

Report = Callable[[str], None]

PACKAGE_OF_PROGRAM = {
    "apt-get": "apt",
    "dpkg-deb": "dpkg",
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "nsenter": "util-linux",
    "podman": "podman",
    "runc": "runc",
    "socat": "socat",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
    "unshare": "util-linux",
}
ERROR_LINES = 15
INOTIFY_LIMIT = Path("/proc/sys/fs/inotify/max_user_instances")
INOTIFY_PER_NODE = 10

_held_lock: ContextVar[int] = ContextVar("held_lock", default=subprocess.DEVNULL)


def require_root() -> None:
    if os.geteuid() != 0:
        raise ClustertoolError(
            "the lab needs root, to make network namespaces and run systemd in containers",
            "run the same command with sudo",
        )


def require_programs() -> None:
    missing = [program for program in PACKAGE_OF_PROGRAM if not shutil.which(program)]
    if missing:
        packages = sorted({PACKAGE_OF_PROGRAM[program] for program in missing})
        raise ClustertoolError(
            f"the lab needs programs that are not on PATH: {', '.join(missing)}",
            f"on Debian or Ubuntu: apt-get install {' '.join(packages)}",
        )


def require_room_for(nodes: int) -> None:
    """Every node's systemd counts against the host's root, and fails obscurely past the limit."""
    limit, needed = int(INOTIFY_LIMIT.read_text()), nodes * INOTIFY_PER_NODE
    if needed > limit:
        raise ClustertoolError(
            f"{nodes} lab nodes need about {needed} inotify instances, and this host allows {limit}",
            f"sysctl -w fs.inotify.max_user_instances={limit + needed}, or lower lab.nodes_per_range",
        )


def run(
    *command: str | Path,
    text: str | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> str:
    """Returns the program's output, or raises an error that ends with its last words."""
    done = subprocess.run(
        command,
        input=text,
        # A program that outlives a killed clustertool keeps the lock, so the next run waits for it.
        stdin=_held_lock.get() if text is None else None,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
        cwd=cwd,
        umask=0o022,
    )
    if done.returncode != 0:
        lines = [*done.stdout.splitlines()[-ERROR_LINES:], *done.stderr.splitlines()[-ERROR_LINES:]]
        raise ClustertoolError("\n  ".join([f"{command[0]} failed with status {done.returncode}:", *lines]))
    return done.stdout


@contextmanager
def locked(path: Path, report: Report, waiting_for: str) -> Iterator[None]:
    """The holder may delete the lock's file and folder."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                report(f"Waiting for {waiting_for}")
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink == 0:
                continue
            token = _held_lock.set(file.fileno())
            try:
                yield
            finally:
                _held_lock.reset(token)
            return


def read_if_present(path: Path) -> str:
    return path.read_text("utf-8") if path.exists() else ""


def write_if_changed(path: Path, text: str) -> None:
    """Atomic, and readable on a node whatever the umask."""
    if path.exists() and path.read_text("utf-8") == text:
        return
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, "utf-8")
    draft.chmod(0o644)
    draft.replace(path)


def make_shared_folder(path: Path) -> Path:
    """Nodes mount it, and read it as users other than root."""
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o755)
    return path
