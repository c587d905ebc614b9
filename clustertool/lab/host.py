"""What the machine that the lab runs on must have."""

import os
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.images import host

PACKAGE_OF_PROGRAM = {
    "apt-get": "apt",
    "dpkg-deb": "dpkg",
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "nsenter": "util-linux",
    "podman": "podman",
    "runc": "runc",
    "setpriv": "util-linux",
    "socat": "socat",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
    "unshare": "util-linux",
}
INOTIFY_LIMIT = Path("/proc/sys/fs/inotify/max_user_instances")
INOTIFY_PER_NODE = 10


def require_root() -> None:
    if os.geteuid() != 0:
        raise ClustertoolError(
            "the lab needs root, to make network namespaces and run systemd in containers",
            "run the same command with sudo",
        )


def require_programs() -> None:
    host.require_programs("the lab", PACKAGE_OF_PROGRAM)


def require_room_for(nodes: int) -> None:
    """Every node's systemd counts against the host's root, and fails obscurely past the limit."""
    limit, needed = int(INOTIFY_LIMIT.read_text()), nodes * INOTIFY_PER_NODE
    if needed > limit:
        raise ClustertoolError(
            f"{nodes} lab nodes need about {needed} inotify instances, and this host allows {limit}",
            f"sysctl -w fs.inotify.max_user_instances={limit + needed}, or lower lab.nodes_per_range",
        )
