"""The first process of a build step's namespaces: mounts the tree, gives up its powers, and runs the step.

It is run by its path, in the step's own folder, with its settings as JSON and then the command.
"""

import ctypes
import json
import os
import signal
import socket
import stat
import subprocess
import sys

RDONLY, NOSUID, NODEV, REMOUNT, BIND, DETACH = 1, 2, 4, 32, 4096, 2
CAPBSET_DROP = 24
# CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP, SYS_CHROOT and SETFCAP
KEPT_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 8, 18, 31}
MKNOD = 27
DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0)}
LINKS = {"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx"}

libc = ctypes.CDLL(None, use_errno=True)


def require(result: int, what: str) -> None:
    if result:
        sys.exit(f"cannot {what}: {os.strerror(ctypes.get_errno())}")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    if os.path.islink(target):
        sys.exit(f"/{target.partition('/')[2]} is a link in the image, and must be a folder")
    os.makedirs(target, 0o755, exist_ok=True)
    paths = (os.fsencode(source), os.fsencode(target), kind.encode())
    require(libc.mount(*paths, ctypes.c_ulong(flags), options.encode()), f"mount {source} on {target}")


def furnish(shared: dict[str, str], writable: list[str]) -> None:
    """No device, sysctl or file of the host's can be written from here, but in the `writable` folders."""
    mount("proc", "root/proc", "proc", RDONLY | NOSUID | NODEV)
    mount("tmpfs", "root/sys", "tmpfs", RDONLY, "mode=555")
    mount("tmpfs", "root/run", "tmpfs", NODEV, "mode=755")
    mount("tmpfs", "root/dev", "tmpfs", NOSUID, "mode=755")
    mount("devpts", "root/dev/pts", "devpts", NOSUID, "newinstance,ptmxmode=666")
    mount("tmpfs", "root/dev/shm", "tmpfs", NODEV)
    os.mkdir("root/run/lock", 0o1777)
    for name, numbers in DEVICES.items():
        os.mknod(f"root/dev/{name}", stat.S_IFCHR | 0o666, os.makedev(*numbers))
    for name, target in LINKS.items():
        os.symlink(target, f"root/dev/{name}")
    for inside, outside in shared.items():
        mount(outside, f"root{inside}", flags=BIND)
        if outside not in writable:
            mount(outside, f"root{inside}", flags=BIND | REMOUNT | RDONLY | NODEV)


def leave_the_host() -> None:
    os.chdir("root")
    subprocess.run(["pivot_root", ".", "."], check=True)
    require(libc.umount2(b".", DETACH), "let go of the host's files")
    os.chdir("/")


def main(settings: str, *command: str) -> None:
    step = json.loads(settings)
    os.umask(0)
    socket.sethostname("localhost")
    # Volatile: packages call fsync for every file, and a layer is synced once it is whole.
    options = f"lowerdir={step['lower']},upperdir=tree,workdir={step['work']},volatile"
    options += ",index=off,metacopy=off,redirect_dir=off"
    mount("overlay", "root", "overlay", 0 if step["devices"] else NODEV, options)
    if step["furnished"]:
        furnish(step["shared"], step["writable"])
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        unwanted = (
            set(range(int(last.read()) + 1)) - KEPT_CAPABILITIES - ({MKNOD} if step["devices"] else set())
        )
    if step["inside"]:
        leave_the_host()
    for capability in unwanted:
        require(libc.prctl(CAPBSET_DROP, ctypes.c_ulong(capability), 0, 0, 0), "drop a capability")
    os.umask(0o022)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, step["environment"] or os.environ)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    import warnings  # noqa: F401  execvpe imports it, when the host's library is out of reach.

    main(*sys.argv[1:])
