"""Who a session's processes are, in the jail and on the node."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from clustertool.errors import ClustertoolError
from clustertool.jails.caller import Caller, group_name
from clustertool.jails.settings import FIRST_ID, IDS

# Below this, IDs mean what the jail's own /etc/passwd says.
_SYSTEM_IDS = 500
_ALL_IDS = 2**32 - 1


class Identity(NamedTuple):
    name: str
    home: str
    shell: str
    uid: int  # in the jail
    gid: int  # on the node, like the groups; a system group such as users has no name in the jail
    groups: list[int]
    uid_map: str
    gid_map: str
    files: dict[str, bytes]


def as_jail_root(caller: Caller, jail_group: int) -> Identity:
    """It has power over the jail's files and the caller's own, and is nobody on the node."""
    account = caller.account
    own = [] if caller.is_root else [account.pw_uid]
    groups = [jail_group] if caller.is_root else caller.groups
    return Identity("root", "/root", "/bin/bash", 0, FIRST_ID, groups, _shifted(own), _shifted(groups), {})


def as_oneself(caller: Caller, tree: Path) -> Identity:
    account = caller.account
    if not _is_ordinary(account.pw_uid):
        raise ClustertoolError(f"{account.pw_name} has the uid {account.pw_uid}, which is the jail's own")
    gid = account.pw_gid
    user = f"{account.pw_name}:x:{account.pw_uid}:{gid}::{account.pw_dir}:{account.pw_shell}\n"
    groups = "".join(f"{group_name(each)}:x:{each}:\n" for each in caller.groups if _is_ordinary(each))
    files = {
        f"/etc/{name}": ours.encode() + (tree / "etc" / name).read_bytes()
        for name, ours in (("passwd", user), ("group", groups))
    }
    after = FIRST_ID + IDS
    ids = (
        f"0 {FIRST_ID} {_SYSTEM_IDS}\n"
        f"{_SYSTEM_IDS} {_SYSTEM_IDS} {FIRST_ID - _SYSTEM_IDS}\n"
        f"{after} {after} {_ALL_IDS - after}\n"
    )
    return Identity(
        account.pw_name, account.pw_dir, account.pw_shell, account.pw_uid, gid, caller.groups, ids, ids, files
    )


def _is_ordinary(number: int) -> bool:
    return number >= _SYSTEM_IDS and not FIRST_ID <= number < FIRST_ID + IDS


def _shifted(kept: list[int]) -> str:
    """A map of the jail's own IDs, with holes where the `kept` ones are the same inside and out."""
    same = sorted(set(filter(_is_ordinary, kept)))[:64]  # The kernel takes a map of one page.
    holes = [each for each in same if each < IDS]
    spans = zip([0, *(hole + 1 for hole in holes)], [*holes, IDS])
    own = "".join(f"{start} {FIRST_ID + start} {end - start}\n" for start, end in spans if end > start)
    return own + "".join(f"{each} {each} 1\n" for each in same)
