"""Users as the nodes' programs read them: Unix accounts, keys and Slurm associations."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import PurePosixPath

from clustertool.model.cluster import ADMIN_GROUP, DEFAULT_ACCOUNT, Cluster

ADMIN_GROUPS = [ADMIN_GROUP, "sudo", "wheel"]
SHELL_PACKAGES = {"zsh": "zsh", "tcsh": "tcsh", "csh": "tcsh"}


class PeopleView:
    admin_group = ADMIN_GROUP
    admin_groups = ADMIN_GROUPS

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.accounts_json = cache(self._accounts_json)

    def admin_logins(self, first_deploy: str) -> list[str]:
        return list(dict.fromkeys(filter(None, ["root", self._cluster.deploy.user, first_deploy])))

    @cached_property
    def extra_shells(self) -> list[str]:
        shells = {PurePosixPath(user.shell).name for user in self._cluster.users.values()}
        return sorted({package for shell, package in SHELL_PACKAGES.items() if shell in shells})

    @cached_property
    def authorized_keys(self) -> list[dict[str, str]]:
        return [
            {"name": name, "text": "".join(f"{key}\n" for key in user.keys)}
            for name, user in self._cluster.users.items()
            if user.keys
        ]

    def _accounts_json(self, shared_points: tuple[str, ...]) -> str:
        groups: dict[str, int | None] = {name: each.gid for name, each in self._cluster.user_groups.items()}
        shared = set(groups.values())
        groups |= {name: user.gid for name, user in self._cluster.users.items() if user.gid not in shared}
        groups.setdefault(self.admin_group, None)
        users = {
            name: {
                "uid": user.uid,
                "gid": user.gid,
                "name": user.name,
                "home": user.home,
                "shell": user.shell,
                "groups": [*user.groups, self.admin_group] if user.admin else user.groups,
            }
            for name, user in self._cluster.users.items()
        }
        points = {"shared": dict.fromkeys(shared_points, True)} if shared_points else {}
        return _one_entry_a_line({"groups": groups, "users": users, **points})

    def associations_json(self, cluster_name: str) -> str:
        declared = self._cluster.slurm.accounts
        users = {name: user.accounts or (DEFAULT_ACCOUNT,) for name, user in self._cluster.users.items()}
        accounts: dict[str, object] = {}

        def add_after_its_parent(name: str) -> None:
            if name == "root" or name in accounts:
                return
            account = declared.get(name)
            parent = account.parent if account and account.parent else "root"
            add_after_its_parent(parent)
            accounts[name] = {
                "parent": parent,
                "description": account.description if account else "",
                "share": account.share if account else None,
            }

        for name in (*declared, *(name for names in users.values() for name in names)):
            add_after_its_parent(name)
        return _one_entry_a_line({"cluster": {"name": cluster_name}, "accounts": accounts, "users": users})


def _one_entry_a_line(sections: Mapping[str, Mapping[str, object]]) -> str:
    """JSON in which a change to one user is one line of a plan's diff."""
    parts = []
    for title, entries in sections.items():
        lines = (f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
        parts.append(f' "{title}": {{\n' + ",\n".join(lines) + "\n }")
    return "{\n" + ",\n".join(parts) + "\n}\n"
