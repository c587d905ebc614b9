#!/usr/bin/python3 -IS
"""Usage: slurm-qos check|apply FILE

Makes the QOS of FILE, and who may use them, as it says. One that leaves FILE is closed to new jobs, and
one that was never in it is left alone.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

LEDGER = "/var/lib/clustertool-qos.json"
FORMAT = 1
DEFAULT_QOS = "normal"
NAMES_PER_COMMAND = 500
DEEPEST_TREE = 32
COLUMNS = ("priority", "maxwall", "maxtresperjob", "maxjobsperuser", "maxsubmitjobsperuser", "usagefactor")
PLAIN = dict.fromkeys(["max_time", "max_nodes", "max_running", "max_submitted", "lifts_time_limit"])
PLAIN_WEIGHT = {"priority": 0, "usage_factor": 1}

Step = tuple[str, list[str]]


def sacctmgr(*arguments: str) -> list[list[str]]:
    command = ["sacctmgr", "--immediate", "--noheader", "--parsable2", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode or "error:" in done.stderr:
        sys.exit(f"sacctmgr failed: {done.stderr or done.stdout}".strip())
    return [line.split("|") for line in done.stdout.splitlines()]


def as_shown(qos: dict[str, Any]) -> dict[str, str]:
    """As sacctmgr prints them, but for -1, which is how it is told of no limit."""
    keys = ("max_nodes", "max_running", "max_submitted")
    nodes, running, submitted = (-1 if qos[key] is None else qos[key] for key in keys)
    wall = "-1"
    if qos["max_time"]:
        days, rest = divmod(qos["max_time"], 1440)
        wall = f"{days}-" * bool(days) + f"{rest // 60:02}:{rest % 60:02}:00"
    values = (qos["priority"], wall, f"node={nodes}", running, submitted, f"{qos['usage_factor']:.6f}")
    return dict(zip(COLUMNS, map(str, values)))


def limit_steps(wanted: dict[str, dict[str, Any]]) -> Iterator[Step]:
    rows = sacctmgr("show", "qos", f"format=name,flags,{','.join(COLUMNS)}")
    present = {row[0]: row[1:] for row in rows}
    for name, qos in wanted.items():
        if name not in present:
            yield f"add the QOS {name}", ["add", "qos", name]
        flags, *values = present.get(name, [""])
        actual = {column: value or "-1" for column, value in zip(COLUMNS, values)}
        actual["maxtresperjob"] = f"node={node_count(actual.get('maxtresperjob', ''))}"
        change = ["modify", "qos", "where", f"name={name}", "set"]
        if differing := [
            f"{key}={value}" for key, value in as_shown(qos).items() if actual.get(key) != value
        ]:
            yield f"set {' '.join(differing)} for the QOS {name}", [*change, *differing]
        # Without DenyOnLimit a job beyond a limit is accepted, and waits for ever.
        for flag, is_on in (("DenyOnLimit", True), ("PartitionTimeLimit", bool(qos["lifts_time_limit"]))):
            if is_on != (flag in flags.split(",")):
                setting = f"flags{'+' if is_on else '-'}={flag}"
                yield f"set {setting} for the QOS {name}", [*change, setting]


def node_count(tres: str) -> int:
    """sacctmgr writes 2048 as 2K."""
    count = dict(each.partition("=")[::2] for each in tres.split(",")).get("node", "-1")
    unit = " KMG".find(count[-1])
    return int(float(count[:-1]) * 1024**unit) if unit > 0 else int(count)


def access_steps(cluster: str, wanted: dict[str, dict[str, Any]]) -> list[Step]:
    """Those of the highest level of the tree that is wrong, since what is below inherits the change."""
    rows = sacctmgr("show", "association", f"cluster={cluster}", "format=account,user,parentname,qos")
    parents = {account: parent for account, user, parent, _ in rows if not user}
    wrong: dict[tuple[int, str, str, bool], list[str]] = defaultdict(list)
    for account, user, _, allowed in rows:
        # slurmctld doesn't hand a change at the root down until it restarts, so those below get their own.
        if not user and not parents[account]:
            continue
        line = [account]
        while parents.get(line[-1]):
            line.append(parents[line[-1]])
        for name, qos in wanted.items():
            is_open = not qos["users"] and not qos["accounts"]
            may = is_open or user in qos["users"] or any(each in qos["accounts"] for each in line)
            if name != DEFAULT_QOS and may != (name in allowed.split(",")):
                wrong[DEEPEST_TREE if user else len(line), account, name, may].append(user)
    steps = []
    highest = min(wrong, default=(0,))[0]
    for (depth, account, name, may), users in wrong.items():
        for first in range(0, len(users) if depth == highest else 0, NAMES_PER_COMMAND):
            names = ",".join(users[first : first + NAMES_PER_COMMAND])
            whom = ["user", "where", f"name={names}", f"account={account}"]
            whom = whom if names else ["account", "where", f"name={account}"]
            steps.append(
                (
                    f"{'open' if may else 'close'} the QOS {name} to {f'{names} in ' * bool(names)}{account}",
                    ["modify", *whom, f"cluster={cluster}", "set", f"qos{'+' if may else '-'}={name}"],
                )
            )
    return steps


def read_ledger() -> set[str]:
    if not os.path.exists(LEDGER):
        return set()
    with open(LEDGER, encoding="utf-8") as file:
        ledger = json.load(file)
    if ledger["format"] > FORMAT:
        sys.exit(f"{LEDGER} was written by a later clustertool")
    return set(ledger["qos"])


def write_ledger(names: set[str]) -> None:
    with open(f"{LEDGER}.new", "w", encoding="utf-8") as file:
        json.dump({"format": FORMAT, "qos": sorted(names)}, file)
    os.replace(f"{LEDGER}.new", LEDGER)


def main(action: str, path: str) -> int:
    with open(path, encoding="utf-8") as file:
        config = json.load(file)
    declared, ledger = config["qos"], read_ledger()
    if not declared and not ledger:
        return 0
    left = {
        name: {**PLAIN, **PLAIN_WEIGHT, "max_submitted": None if name == DEFAULT_QOS else 0}
        for name in sorted(ledger - set(declared))
    }
    limits = list(limit_steps({**declared, **left}))
    if action == "check":
        owed = [text for text, _ in (*limits, *access_steps(config["cluster"], declared))]
        owed += ["record which QOS are managed"] * (not owed and ledger != set(declared))
        print(*owed, sep="\n")
        return int(bool(owed))
    write_ledger(ledger | set(declared))
    for _, arguments in limits:
        sacctmgr(*arguments)
    for _ in range(DEEPEST_TREE):
        if not (steps := access_steps(config["cluster"], declared)):
            break
        for _, arguments in steps:
            sacctmgr(*arguments)
    write_ledger(set(declared))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
