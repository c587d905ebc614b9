#!/usr/bin/python3 -IS
"""Usage: users validate|check|apply|check-folders|make-folders FILE

Makes a node's users and groups match FILE. A user who leaves it is expired, never deleted.
The last two actions take a list of folders on shared file systems.
"""

from __future__ import annotations

import grp
import json
import os
import pwd
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

# Whom we manage, and the groups that we gave them: no other account or membership is touched.
LEDGER = "/var/lib/clustertool-users.json"
EXPIRED = "1"  # days since 1970

User = dict[str, Any]
Step = tuple[str, Callable[[], None]]


def read_table(path: str) -> dict[str, list[str]]:
    with open(path, encoding="utf-8", errors="replace") as file:
        return {fields[0]: fields for line in file if len(fields := line.rstrip("\n").split(":")) > 3}


def look_up(function: Callable[[Any], Any], key: object) -> Any:
    try:
        return function(key)
    except KeyError:
        return None


def run(*command: str) -> None:
    import subprocess  # Slow to load, and a check never needs it.

    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
        sys.exit(f"{command[0]} failed for {command[-1]}")


def make_folder(path: str, uid: int, gid: int, is_home: bool) -> None:
    """Built aside and renamed, so that nodes racing on a shared file system never see half a home."""
    import shutil
    import tempfile

    parent = os.path.dirname(path)
    os.makedirs(parent, exist_ok=True)
    aside = tempfile.mkdtemp(prefix=".new-home-", dir=parent)
    try:
        if is_home:
            shutil.copytree("/etc/skel", aside, symlinks=True, dirs_exist_ok=True)
        os.chmod(aside, 0o700)
        run("chown", "-hR", f"{uid}:{gid}", aside)
        os.rename(aside, path)
    except OSError:
        if not os.path.isdir(path):
            raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    if os.path.exists("/sys/fs/selinux/enforce"):
        run("restorecon", "-R", path)


def folder_steps(path: str, uid: int, gid: int, is_home: bool) -> Iterator[Step]:
    if not os.path.lexists(path):
        yield f"make {path}", partial(make_folder, path, uid, gid, is_home)


class Accounts:
    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            wanted = json.load(file)
        self.users: dict[str, User] = wanted["users"]
        self.groups: dict[str, int | None] = wanted["groups"]
        self.shared = tuple(f"{point}/" for point in wanted.get("shared", ()))
        self.passwd, self.shadow, self.group = map(read_table, ("/etc/passwd", "/etc/shadow", "/etc/group"))
        self.managed: dict[str, list[str]] = {}
        if os.path.exists(LEDGER):
            with open(LEDGER, encoding="utf-8") as file:
                self.managed = json.load(file)

    def conflicts(self) -> Iterator[str]:
        """What would lock an admin out, or hand one person's files to another."""
        names = {int(fields[2]): name for name, fields in self.passwd.items()}
        admin_groups = {name for name, gid in self.groups.items() if gid is None} | {"sudo", "wheel"}
        for name, user in self.users.items():
            if admin_groups.intersection(user["groups"]) and not os.access(user["shell"], os.X_OK):
                yield f"the admin {name} would be locked out: there is no {user['shell']} here"
            if name in self.passwd:
                uid, gid, home = int(self.passwd[name][2]), int(self.passwd[name][3]), self.passwd[name][5]
            elif found := look_up(pwd.getpwnam, name):
                uid, gid, home = found.pw_uid, found.pw_gid, found.pw_dir
            else:
                holder = names.get(user["uid"]) or (look_up(pwd.getpwuid, user["uid"]) or [None])[0]
                if holder:
                    yield f"{name} cannot have uid {user['uid']}: it belongs to {holder}"
                continue
            found_here = {"uid": uid} if name in self.managed else {"uid": uid, "gid": gid, "home": home}
            for key, value in found_here.items():
                if value != user[key]:
                    yield f"{name} exists with {key} {value}, not {user[key]}: make the two agree"
        for name, wanted_gid in self.groups.items():
            actual = self._gid(name)
            if wanted_gid is None or actual == wanted_gid:
                continue
            if actual is not None:
                yield f"the group {name} exists with gid {actual}, not {wanted_gid}"
            elif holder := look_up(grp.getgrgid, wanted_gid):
                yield f"the group {name} cannot have gid {wanted_gid}: it belongs to {holder.gr_name}"

    def steps(self) -> Iterator[Step]:
        # Recorded first: an account that is made but not recorded could never be expired.
        widened = {
            name: sorted({*self.managed.get(name, ()), *u["groups"]}) for name, u in self.users.items()
        }
        if widened != {name: self.managed.get(name) for name in widened}:
            yield "record who is managed", partial(self._record, {**self.managed, **widened})
        for name, gid in self.groups.items():
            if self._gid(name) is None:
                option = "--system" if gid is None else f"--gid={gid}"
                yield f"add the group {name}", partial(run, "groupadd", option, name)
        for name, user in self.users.items():
            yield from self._user_steps(name, user)
        for name in self.managed.keys() - self.users.keys():
            if name in self.shadow and self.shadow[name][7] != EXPIRED:
                yield f"expire {name}", partial(run, "usermod", f"--expiredate={EXPIRED}", name)
        yield from self._membership_steps()
        final = {name: sorted(self.users.get(name, {}).get("groups", ())) for name in self.managed | widened}
        if final != {**self.managed, **widened}:
            yield "record the groups that were left", partial(self._record, final)

    def _user_steps(self, name: str, user: User) -> Iterator[Step]:
        wanted = {
            "gid": str(user["gid"]),
            "comment": user["name"],
            "home": user["home"],
            "shell": user["shell"],
        }
        if name in self.passwd:
            actual = dict(zip(wanted, self.passwd[name][3:]))
            if not user["name"]:
                del wanted["comment"]
            changes = {key: value for key, value in wanted.items() if actual[key] != value}
            if name in self.shadow and self.shadow[name][7]:
                changes["expiredate"] = "-1"
            if changes:
                options = [f"--{key}={value}" for key, value in changes.items()]
                yield f"set the {', '.join(changes)} of {name}", partial(run, "usermod", *options, name)
        elif not look_up(pwd.getpwnam, name):  # Otherwise a directory service has the account.
            options = [f"--{key.replace('home', 'home-dir')}={value}" for key, value in wanted.items()]
            # Subordinate IDs would differ from node to node.
            options += [f"--uid={user['uid']}", "--no-create-home", "--no-log-init", "-KSUB_UID_COUNT=0"]
            yield f"add {name}", partial(run, "useradd", *options, "-KSUB_GID_COUNT=0", name)
        if not user["home"].startswith(self.shared):
            yield from folder_steps(user["home"], user["uid"], user["gid"], is_home=True)

    def _membership_steps(self) -> Iterator[Step]:
        wanted = {(group, name) for name, user in self.users.items() for group in user["groups"]}
        actual = {(group, name) for group, row in self.group.items() for name in row[3].split(",") if name}
        for group, name in sorted(wanted - actual):
            # Groups such as sudo, wheel and docker exist on some nodes only.
            if group in self.group or (group in self.groups and self._gid(group) is None):
                yield f"add {name} to {group}", partial(run, "gpasswd", "--add", name, group)
        for group, name in sorted(actual - wanted):
            is_admin_group = group in self.groups and self.groups[group] is None
            is_ours = name in self.managed and (group in self.groups or group in self.managed[name])
            if is_admin_group or is_ours:
                yield f"take {name} out of {group}", partial(run, "gpasswd", "--delete", name, group)

    def _gid(self, group: str) -> int | None:
        if group in self.group:
            return int(self.group[group][2])
        found = look_up(grp.getgrnam, group)
        return found.gr_gid if found else None

    @staticmethod
    def _record(managed: dict[str, list[str]]) -> None:
        with open(f"{LEDGER}.new", "w", encoding="utf-8") as file:
            json.dump(managed, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(f"{LEDGER}.new", LEDGER)


def main(action: str, path: str) -> int:
    os.umask(0o022)
    is_check = action.startswith("check")
    if action.endswith("-folders"):
        with open(path, encoding="utf-8") as file:
            steps = [step for folder in json.load(file) for step in folder_steps(**folder)]
    else:
        accounts = Accounts(path)
        if conflicts := list(accounts.conflicts()):
            print("\n".join(conflicts), file=sys.stdout if is_check else sys.stderr)
            return 1
        steps = [] if action == "validate" else list(accounts.steps())
    for description, perform in steps:
        if is_check:
            print(description)
        else:
            perform()
    return int(is_check and bool(steps))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
