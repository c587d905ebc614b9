"""What SSSD is told of the directory."""

from __future__ import annotations

from functools import cached_property

from clustertool.errors import UsageError
from clustertool.model.cluster import Cluster
from clustertool.model.directory import STAND_IN_PORT


class DirectoryView:
    stand_in_port = STAND_IN_PORT

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @cached_property
    def local_users(self) -> list[str]:
        """SSSD never asks about these, so a directory that hangs does not hold them up."""
        return ["root", *(name for name, user in self._cluster.users.items() if user.admin)]

    def users_filter(self, slurm_uid: str | None) -> str:
        """To sudo and to munge, whoever has one of these UIDs is an admin."""
        admins = (user.uid for user in self._cluster.users.values() if user.admin)
        taken = "".join(f"(uidNumber={uid})" for uid in (0, *admins))
        if slurm_uid:  # The directory may be where that account is kept.
            taken += f"(&(uidNumber={slurm_uid})(!(uid=slurm)))"
        return f"(!(|{taken}))"

    @staticmethod
    def as_setting(password: str) -> str:
        if not password.isprintable() or password != password.strip():
            hint = "use one line with no space at either end, and store it with `clustertool secret set`"
            raise UsageError("sssd.conf can't hold the secret ldap_password", hint)
        return password
