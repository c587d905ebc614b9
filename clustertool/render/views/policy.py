"""Queue policy as the nodes' programs read it, and the defaults of the commands that users run jobs with."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping

from clustertool.model.cluster import DEFAULT_ACCOUNT, Cluster
from clustertool.model.policy import DEFAULT_QOS, EXTENSION_QOS, REPEAT_MINUTES
from clustertool.model.ranges import fold
from clustertool.model.sections.policy import Policy, Qos
from clustertool.model.sections.slurm import Idev
from clustertool.model.slurm import minutes

FORMAT = 1
IDEV_PARTITION = "development"
SLURM_INFINITE = 0xFFFF_FFFF


class PolicyView:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._slurm = cluster.slurm

    def filter_table(self, policy: Policy) -> str:
        users = self._cluster.users if policy.check_accounts or policy.require_account else {}
        table = {
            "format": FORMAT,
            "contact": policy.contact,
            "blocked": policy.blocked,
            "blocked_accounts": policy.blocked_accounts,
            "partitions": {
                name: {"users": _set(access.users), "groups": access.groups}
                for name, access in policy.partitions.items()
            },
            "extensions": {
                user: {"minutes": _limit(each.max_time, SLURM_INFINITE), "partitions": _set(each.partitions)}
                for user, each in policy.extensions.items()
            },
            "extension_qos": bool(policy.extensions) and EXTENSION_QOS,
            "default_qos": DEFAULT_QOS,
            "qos": {DEFAULT_QOS: {}}
            | {name: {"minutes": minutes(each.max_time) or False} for name, each in self._qos.items()},
            "check_accounts": policy.check_accounts,
            "require_account": policy.require_account,
            "accounts": _set(self._slurm.accounts),
            "members": {name: user.accounts or (DEFAULT_ACCOUNT,) for name, user in users.items()},
            "file_systems": bool(policy.file_systems),
            "ssh_keys": policy.ssh_keys,
        }
        return f"return {_lua(table, levels=2)}\n"

    def watched_json(self, policy: Policy, controller: str) -> str:
        """Each file system, and whether it must be a mount."""
        watched = {point: self._cluster.storage[point].server != controller for point in policy.file_systems}
        return _json({"file_systems": watched})

    def qos_json(self, cluster_name: str) -> str:
        declared = {
            name: each.model_dump()
            | {
                "max_time": minutes(each.max_time),
                "lifts_time_limit": name == EXTENSION_QOS and self._extended,
            }
            for name, each in self._qos.items()
        }
        return _json({"cluster": cluster_name, "qos": declared})

    @property
    def reservations(self) -> list[dict[str, str]]:
        """A rehearsal may have none of a reservation's nodes."""
        found = []
        for name, each in self._slurm.reservations.items():
            if nodes := [node for node in each.nodes if node in self._cluster.nodes]:
                flags = [*["MAINT"] * each.maintenance, *([each.repeat.upper()] if each.repeat else [])]
                described = {
                    "name": name,
                    "start": each.start,
                    "minutes": minutes(each.duration),
                    "repeat_minutes": each.repeat and REPEAT_MINUTES[each.repeat],
                    "Nodes": fold(nodes),
                    "Users": ",".join(each.users or (() if each.groups or each.accounts else ("root",))),
                    "Groups": ",".join(each.groups),
                    "Accounts": ",".join(each.accounts),
                    "Flags": flags,
                }
                found.append({"name": name, "text": _json(described)})
        return found

    def idev_json(self, idev: Idev) -> str:
        partitions = self._slurm.partitions
        default = next((name for name, each in partitions.items() if each.default), None)
        usual = IDEV_PARTITION if IDEV_PARTITION in partitions else default
        # A job longer than its partition allows would wait for ever.
        longest = {
            name: min(idev.minutes, _limit(p.max_time, idev.minutes)) for name, p in partitions.items()
        }
        return _json(
            {
                "partition": idev.partition or usual,
                "minutes": idev.minutes,
                "minutes_in": longest,
                "flags": idev.flags,
            }
        )

    @property
    def _extended(self) -> bool:
        return bool(self._slurm.policy and self._slurm.policy.extensions)

    @property
    def _qos(self) -> dict[str, Qos]:
        declared = dict(self._slurm.qos)
        if self._slurm.policy and (users := tuple(self._slurm.policy.extensions)):
            limits = declared.get(EXTENSION_QOS) or Qos.model_construct()
            declared[EXTENSION_QOS] = limits.model_copy(update={"users": users})
        return declared


def _limit(time: str | None, unlimited: int) -> int:
    return minutes(time) or unlimited


def _set(names: Iterable[str]) -> dict[str, bool]:
    return dict.fromkeys(names, True)


def _json(data: Mapping[str, object]) -> str:
    return json.dumps({"format": FORMAT, **data}, indent=1) + "\n"


def _lua(value: object, levels: int = 0, indent: str = "") -> str:
    """The first `levels` of tables get a line for each entry, so that a plan's diff is short."""
    if isinstance(value, str):
        return '"' + re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):03}", value) + '"'
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_lua, value)) + "}"
    if not isinstance(value, dict):
        return json.dumps(value)
    entries = [f"[{_lua(key)}] = {_lua(item, levels - 1, indent + '  ')}" for key, item in value.items()]
    if levels > 0 and entries:
        return "{\n" + "".join(f"{indent}  {entry},\n" for entry in entries) + indent + "}"
    return "{" + ", ".join(entries) + "}"
