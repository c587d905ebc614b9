#!/usr/bin/python3 -IS
"""Usage: slurm-accounts check|apply FILE

Makes Slurm's accounts and associations match FILE. Nothing is ever deleted: an association that leaves
FILE is closed to new jobs, and one that was never in it is left alone.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

# "USER ACCOUNT" for each association of ours: null while it is open, else the limit that it had.
LEDGER = "/var/lib/clustertool-associations.json"
NAMES_PER_COMMAND = 500
REGISTRATION_SECONDS = 120

Step = tuple[str, list[str]]


def start(*arguments: str) -> subprocess.Popen[str]:
    command = ["sacctmgr", "--immediate", "--noheader", "--parsable2", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace")


def finish(process: subprocess.Popen[str]) -> list[str]:
    output, errors = process.communicate()
    # A query that failed must not look like an empty answer.
    if process.returncode or "error:" in errors:
        sys.exit(f"sacctmgr failed: {errors or output}".strip())
    return output.splitlines()


def wait_for_registration(cluster: str) -> None:
    """A new slurmctld adds its cluster to the database some time after it has started."""
    deadline = time.monotonic() + REGISTRATION_SECONDS
    while not finish(start("show", "association", f"cluster={cluster}", "account=root", "format=account")):
        if time.monotonic() > deadline:
            sys.exit(f"slurmctld has not registered {cluster} with slurmdbd; see `journalctl -u slurmctld`")
        time.sleep(0.5)


class Accounting:
    def __init__(self, wanted: dict[str, Any]) -> None:
        self.cluster = f"cluster={wanted['cluster']['name']}"
        self.accounts: dict[str, dict[str, Any]] = wanted["accounts"]
        self.users: dict[str, list[str]] = wanted["users"]
        self.declared = {f"{user} {account}" for user, names in self.users.items() for account in names}
        fields = "format=user,account,parentname,share,maxsubmit"
        queries = [
            start("show", "association", self.cluster, "woplimits", fields),
            start("show", "account", "format=account,description"),
            start("show", "user", self.cluster, "format=user,defaultaccount"),
        ]
        associations, accounts, users = map(finish, queries)
        self.associations = {f"{row[0]} {row[1]}": row[2:] for row in (a.split("|") for a in associations)}
        self.descriptions = dict(line.partition("|")[::2] for line in accounts)
        self.defaults = dict(line.partition("|")[::2] for line in users)
        self.ledger: dict[str, str | None] = {}
        if os.path.exists(LEDGER):
            with open(LEDGER, encoding="utf-8") as file:
                self.ledger = json.load(file)

    def steps(self) -> Iterator[Step]:
        for name, settings in self.accounts.items():
            yield from self._account_steps(name, settings)
        yield from self._additions()
        for user, (default, *_) in self.users.items():
            if self.defaults.get(user, default) != default:
                change = ["modify", "user", "where", f"name={user}", self.cluster, "set"]
                yield f"make {default} the default account of {user}", [*change, f"defaultaccount={default}"]
        for key, earlier_limit in self.ledger.items():
            if key not in self.associations:
                continue
            user, account = key.split()
            is_closed = self.associations[key][2] == "0"
            change = ["modify", "user", "where", f"name={user}", f"account={account}", self.cluster, "set"]
            if key not in self.declared and not is_closed:
                yield f"close {account} to {user}", [*change, "maxsubmitjobs=0"]
            elif key in self.declared and is_closed and earlier_limit not in (None, "0"):
                yield f"open {account} to {user}", [*change, f"maxsubmitjobs={earlier_limit}"]

    def apply(self) -> None:
        steps = list(self.steps())
        # Written before as well as after, so that a run cut short forgets no association and no limit.
        for key in self.ledger.keys() - self.declared:
            if self.ledger[key] is None and key in self.associations:
                self.ledger[key] = self.associations[key][2] or "-1"
        self._record(dict.fromkeys(self.declared) | self.ledger)
        for _, arguments in steps:
            finish(start(*arguments))
        self._record(self.ledger | dict.fromkeys(self.declared))

    def _account_steps(self, name: str, account: dict[str, Any]) -> Iterator[Step]:
        description = f"description={account['description']}" if account["description"] else None
        share = f"fairshare={account['share']}" if account["share"] is not None else None
        parent = f"parent={account['parent']}"
        present = self.associations.get(f" {name}")
        if not present:
            settings = filter(None, [parent, share, description])
            yield f"add the account {name}", ["add", "account", f"name={name}", self.cluster, *settings]
        change = ["modify", "account", "where", f"name={name}"]
        if present and present[0] != account["parent"]:
            yield f"move {name} below {account['parent']}", [*change, self.cluster, "set", parent]
        if present and share and present[1] != str(account["share"]):
            yield f"set the share of {name}", [*change, self.cluster, "set", share]
        # Slurm puts descriptions in lower case.
        actual = self.descriptions.get(name, account["description"])
        if description and actual.lower().strip() != account["description"].lower().strip():
            yield f"set the description of {name}", [*change, "set", description]

    def _additions(self) -> Iterator[Step]:
        """One command for many users. Default accounts go first: a new user's first is made the default."""
        missing = defaultdict(list)
        for user, accounts in self.users.items():
            for account in accounts:
                if f"{user} {account}" not in self.associations:
                    missing[account != accounts[0], account].append(user)
        for (_, account), users in sorted(missing.items()):
            for first in range(0, len(users), NAMES_PER_COMMAND):
                names = ",".join(users[first : first + NAMES_PER_COMMAND])
                yield (
                    f"add {names} to {account}",
                    ["add", "user", f"name={names}", f"account={account}", self.cluster],
                )

    @staticmethod
    def _record(ledger: dict[str, str | None]) -> None:
        with open(f"{LEDGER}.new", "w", encoding="utf-8") as file:
            json.dump(ledger, file)
        os.replace(f"{LEDGER}.new", LEDGER)


def main(action: str, path: str) -> int:
    with open(path, encoding="utf-8") as file:
        wanted = json.load(file)
    if action == "apply":
        wait_for_registration(wanted["cluster"]["name"])
        Accounting(wanted).apply()
        return 0
    accounting = Accounting(wanted)
    owed = [description for description, _ in accounting.steps()]
    if not owed and any(accounting.ledger.get(key, "") is not None for key in accounting.declared):
        owed.append("record which associations are managed")
    for description in owed:
        print(description)
    return int(bool(owed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
