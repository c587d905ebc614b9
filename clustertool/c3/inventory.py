"""Where the nodes come from: a c3.conf or a cluster.yml."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clustertool.c3.conf import MAX_BYTES, C3Cluster, parse_conf
from clustertool.errors import ClustertoolError
from clustertool.fanout.host import Host
from clustertool.fanout.pool import file_stamp

SYSTEM_CONF = "/etc/c3.conf"
_STAMP = re.compile(r"^# clustertool: name=(\S+) target=(\S+)", re.MULTILINE)
_YAML_KEY = re.compile(r"""^(name|target|version|nodes):(?:[ \t]+["']?([\w.-]+)|\s)""", re.MULTILINE)
_CACHED_FILES = 8


@dataclass
class Inventory:
    path: str
    clusters: dict[str, C3Cluster]
    hosts: Mapping[str, Host] = field(default_factory=dict)  # from a cluster.yml only
    described: bool = (
        False  # by a cluster.yml, or a c3.conf made from one: clusters are groups, and may overlap
    )
    made_from: str | None = None  # "NAME TARGET" of the cluster.yml behind a c3.conf
    lab: bool = False
    scheduler: str | None = None  # a node that can answer for Slurm
    stamps: dict[str, object] = field(default_factory=dict)
    _local: dict[str, bool] = field(default_factory=dict)

    def host(self, name: str, user: str | None) -> Host:
        host = self.hosts.get(name) or Host(name)
        return host._replace(user=user) if user else host

    def is_local(self, cluster: C3Cluster) -> bool:
        if cluster.name not in self._local:
            heads = (cluster.internal, cluster.external) if cluster.external else ()
            self._local[cluster.name] = bool(self.hosts) or any(map(_is_this_machine, heads))
        return self._local[cluster.name]


_cache: dict[object, Inventory] = {}


def load_inventory(
    option: str | None, lab: bool, directory: str, environment: Mapping[str, str]
) -> Inventory:
    named = option or environment.get("C3_CONF") or environment.get("CLUSTERTOOL_FILE")
    path = os.path.join(directory, named) if named else _default_file(directory, lab)
    if os.path.isdir(path):
        path = os.path.join(path, "cluster.yml")
    key = (path, lab, environment.get("CLUSTERTOOL_SSH_CONFIG"), environment.get("HOME"))
    inventory = _cache.pop(key, None)
    if not inventory or any(file_stamp(file) != stamp for file, stamp in inventory.stamps.items()):
        stamp, text = file_stamp(path), _read(path)
        if path.endswith((".yml", ".yaml")) or {"version", "nodes"} <= _yaml_keys(text).keys():
            inventory = _from_cluster_file(path, lab, environment)
        elif lab:
            raise ClustertoolError(f"--lab needs a cluster.yml, and {path} is a c3.conf")
        else:
            source = " ".join(found.groups()) if (found := _STAMP.search(text)) else None
            inventory = Inventory(path, parse_conf(text, path), described=bool(source), made_from=source)
        inventory.stamps[path] = stamp
    _cache[key] = inventory
    if len(_cache) > _CACHED_FILES:
        del _cache[next(iter(_cache))]
    return inventory


def _read(path: str) -> str:
    # The holder reads this, so a pipe would stall every other command.
    if os.path.exists(path) and not os.path.isfile(path):
        raise ClustertoolError(f"{path}: not a regular file")
    if os.path.getsize(path) > MAX_BYTES:
        raise ClustertoolError(f"{path}: larger than {MAX_BYTES >> 20} MB")
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ClustertoolError(f"{path}: not UTF-8 text", "save it as UTF-8")
    return text


def _yaml_keys(text: str) -> dict[str, str]:
    return dict(_YAML_KEY.findall(text))


def _default_file(directory: str, lab: bool) -> str:
    here = os.path.join(directory, "cluster.yml")
    found = [path for path in (SYSTEM_CONF, here) if os.path.exists(path)]
    if not found:
        raise ClustertoolError(
            f"neither {SYSTEM_CONF} nor ./cluster.yml exists", "name a file with -f or C3_CONF"
        )
    if len(found) == 2 and not lab:
        keys, stamp = _yaml_keys(_read(here)), _STAMP.search(text := _read(SYSTEM_CONF))
        ours = (keys.get("name"), keys.get("target"))
        theirs = stamp.groups() if stamp else (next(iter(parse_conf(text, SYSTEM_CONF))), "hardware")
        if ours != theirs:
            raise ClustertoolError(
                "{} describes {} ({}), but ./cluster.yml describes {} ({})".format(
                    SYSTEM_CONF, *theirs, *ours
                ),
                "say which with -f, C3_CONF or CLUSTERTOOL_FILE",
            )
    return found[-1 if lab else 0]


def _from_cluster_file(path: str, lab: bool, environment: Mapping[str, str]) -> Inventory:
    try:
        from clustertool.model.load import load_cluster
        from clustertool.model.rehearsal import rehearse
    except ImportError:
        raise ClustertoolError(
            f"{path}: reading a cluster.yml needs the whole of clustertool", f"use {SYSTEM_CONF} here"
        ) from None
    from clustertool.fanout.reach import hosts_for
    from clustertool.fanout.ssh_config import SshConfig

    cluster = load_cluster(Path(path))
    watched = [str(cluster.directory / name) for name in cluster.inputs]
    if lab or cluster.target == "lab":
        cluster = rehearse(cluster)
        watched.append(str(cluster.state_dir / "ssh_config"))
    else:
        watched += SshConfig(environment.get("CLUSTERTOOL_SSH_CONFIG") or None, environment).files
    members = {group: [node.name for node in nodes] for group, nodes in cluster.groups.items() if nodes}
    # A lone group is the default. Among several, only compute is, even if it has no nodes.
    members = members if len(members) == 1 else {"compute": [], **members}
    if loose := [name for name, node in cluster.nodes.items() if not node.groups]:
        members["ungrouped"] = loose
    head = members.get("boot", [""])[0]
    return Inventory(
        path,
        {group: C3Cluster(group, head, head, names) for group, names in members.items()},
        hosts_for(cluster, environment),
        described=True,
        lab=cluster.target == "lab",
        scheduler=next((members[group][0] for group in ("sdb", "eslogin", "boot") if group in members), None),
        stamps={file: file_stamp(file) for file in watched},
    )


def _is_this_machine(name: str) -> bool:
    own = socket.gethostname()
    if name in (own, own.partition(".")[0]):
        return True
    with contextlib.suppress(OSError, UnicodeError):
        for family, _, _, _, address in socket.getaddrinfo(name, 9, type=socket.SOCK_DGRAM):
            # Connecting a datagram socket sends nothing; it only shows which address we would send from.
            with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect(address)
                if probe.getsockname()[0] == address[0] or str(address[0]).startswith("127."):
                    return True
    return False
