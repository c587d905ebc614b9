"""Who is asking, and which jails they may use."""

from __future__ import annotations

import grp
import os
import pwd
from typing import NamedTuple

from clustertool.errors import ClustertoolError, UsageError
from clustertool.jails.settings import Declared


class Caller(NamedTuple):
    account: pwd.struct_passwd
    groups: list[int]

    @property
    def is_root(self) -> bool:
        return self.account.pw_uid == 0

    def may_use(self, jail: Declared) -> bool:
        return self.is_root or any(group_name(gid) == jail.group for gid in self.groups)

    def may_publish(self, jail: Declared) -> bool:
        if self.is_root:
            return bool(jail.publishers)
        return self.may_use(jail) and any(group_name(gid) in jail.publishers for gid in self.groups)

    def require_member(self, jail: Declared) -> None:
        if not self.may_use(jail):
            raise ClustertoolError(
                f"{jail.name} is for the group {jail.group}, and {self.account.pw_name} is not in it",
                "an admin can add you in cluster.yml",
            )

    def require_root(self, action: str) -> None:
        if not self.is_root:
            raise ClustertoolError(f"only root may {action}")


def find_caller(sudo_uid: int, acting_as: str | None) -> Caller:
    """Groups are looked up afresh, so leaving one takes effect in sessions that began before."""
    if acting_as is not None and sudo_uid != 0:
        raise ClustertoolError("only root may act as another user")
    try:
        account = pwd.getpwuid(sudo_uid) if acting_as is None else pwd.getpwnam(acting_as)
    except KeyError:
        raise UsageError(f"there is no user {acting_as or sudo_uid} on {os.uname().nodename}") from None
    return Caller(account, os.getgrouplist(account.pw_name, account.pw_gid))


def group_id(jail: Declared) -> int:
    try:
        return grp.getgrnam(jail.group).gr_gid
    except KeyError:
        message = f"there is no group {jail.group} on {os.uname().nodename}"
        raise ClustertoolError(message, "declare it under user_groups, and deploy") from None


def group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return f"#{gid}"
