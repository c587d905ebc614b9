"""What a node is: its system, its size and its packages."""

from __future__ import annotations

import os

from clustertool.node import commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clustertool.node.wire import Facts

_ENTERPRISE_LINUX = ("rhel", "rocky", "almalinux", "centos", "ol")
_DPKG_STATUS = "/var/lib/dpkg/status"
ADOPT_SECONDS = 30


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode()


def facts() -> Facts:
    release = dict(line.split("=", 1) for line in _read("/etc/os-release").splitlines() if "=" in line)
    name, version = (release.get(key, "").strip("\"'") for key in ("ID", "VERSION_ID"))
    return {
        "os": ("el" if name in _ENTERPRISE_LINUX else name) + version.split(".")[0],
        "hostname": os.uname().nodename.split(".")[0],
        "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20,
        "cpus": os.sysconf("SC_NPROCESSORS_ONLN"),
    }


def size() -> dict[str, int]:
    folder = "/sys/devices/system/cpu"
    topologies = [f"{folder}/{name}/topology" for name in os.listdir(folder) if name[3:].isdigit()]
    online = [topology for topology in topologies if os.path.exists(f"{topology}/thread_siblings_list")]
    sockets, cores = (
        len({_read(f"{topology}/{name}") for topology in online}) or 1
        for name in ("physical_package_id", "thread_siblings_list")
    )
    known = facts()
    threads = len(online) // cores if len(online) % cores == 0 else 1
    return {"cpus": known["cpus"], "sockets": sockets, "threads": threads or 1, "memory": known["memory"]}


def survey(adopt: dict[str, str]) -> dict[str, object]:
    """The node's size, and in hex whatever each command finds to take over."""
    found = {}
    for name, command in adopt.items():
        status, output = commands.run(commands.shell(command), ADOPT_SECONDS, errors=False)
        if status == commands.TIMED_OUT:
            raise TimeoutError(f"looking for an existing {name} took over {ADOPT_SECONDS} s")
        if output.strip() and not status:
            found[name] = output.hex()
    return {"size": size(), "found": found}


def installed_versions(names: list[str]) -> dict[str, str]:
    if not names:
        return {}
    if os.path.exists(_DPKG_STATUS):
        shown = "${db:Status-Status} ${Package} ${Package}:${Architecture} ${Version}\n"
        query = ["dpkg-query", "--show", f"--showformat={shown}"]
    else:
        query = ["rpm", "--query", "--queryformat=installed %{NAME} %{NAME}.%{ARCH} %{VERSION}-%{RELEASE}\n"]
    rows = (line.split() for line in _ask([*query, "--", *names]))
    return {name: row[3] for row in rows if row[0] == "installed" for name in row[1:3] if name in names}


def provided(names: list[str]) -> set[str]:
    """Those that an installed package of another name stands in for."""
    if names and os.path.exists(_DPKG_STATUS):
        rows = _ask(["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Provides}\n"])
        words = (word for row in rows if row.startswith("installed") for word in row.replace(",", "").split())
        return set(names).intersection(words)
    return {name for name in names if not commands.run(["rpm", "-q", "--whatprovides", "--", name])[0]}


def _ask(query: list[str]) -> list[str]:
    return commands.lines(commands.run(query, errors=False)[1])


def satisfies(installed: str, wanted: str) -> bool:
    """`wanted` is empty, a whole version, or the start of one followed by `*`."""
    return installed.startswith(wanted[:-1]) if wanted.endswith("*") else wanted in ("", installed)
