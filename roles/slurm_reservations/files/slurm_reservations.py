#!/usr/bin/python3 -IS
"""Usage: slurm-reservations check|apply FOLDER   Makes the reservations in FOLDER that are not over yet."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

HOLDERS = ("Users", "Groups", "Accounts")
OUR_FLAGS = {"MAINT", "DAILY", "WEEKLY"}
# Slurm has no reservation without an end: `infinite` is a year.
NO_END = datetime(2101, 1, 1)

Step = tuple[str, list[list[str]]]


def scontrol(*arguments: str) -> str:
    environment = {**os.environ, "SLURM_TIME_FORMAT": "standard"}
    done = subprocess.run(
        ["scontrol", *arguments], capture_output=True, text=True, env=environment, check=False
    )
    if done.returncode:
        sys.exit(f"scontrol {' '.join(arguments)}: {done.stderr or done.stdout}".strip())
    return done.stdout


def period(wanted: dict[str, Any], now: datetime) -> tuple[datetime, datetime]:
    """The first that is not over, if it repeats. Slurm too keeps to the hour across daylight saving."""
    start = datetime.fromisoformat(wanted["start"]) if wanted["start"] else now
    end = start + timedelta(minutes=wanted["minutes"]) if wanted["minutes"] else NO_END
    if wanted["repeat_minutes"] and end <= now:
        interval = timedelta(minutes=wanted["repeat_minutes"])
        shift = ((now - end) // interval + 1) * interval
        return start + shift, end + shift
    return start, end


def hosts(ranges: str) -> set[str]:
    return set(scontrol("show", "hostnames", ranges).split()) if ranges else set()


def steps(wanted: dict[str, Any], actual: dict[str, str] | None, now: datetime) -> Iterator[Step]:
    name = f"ReservationName={wanted['name']}"
    start, end = period(wanted, now)
    delete = ["delete", name]
    if end <= now:
        if actual and datetime.fromisoformat(actual["EndTime"]) > now:
            yield f"end the reservation {wanted['name']}", [delete]
        return
    # Slurm refuses a start in the past, and would repeat a shortened period as it is.
    settings = {
        "StartTime": max(start, now).isoformat(),
        "EndTime": end.isoformat(),
        "Nodes": wanted["Nodes"],
    }
    if wanted["repeat_minutes"] and start < now:
        interval = timedelta(minutes=wanted["repeat_minutes"])
        following = {"StartTime": (start + interval).isoformat(), "EndTime": (end + interval).isoformat()}
        settings |= (
            {"StartTime": start.isoformat()} if actual and actual["EndTime"] == end.isoformat() else following
        )
    holder = next(key for key in HOLDERS if wanted[key])
    settings[holder] = wanted[holder]
    flags = [f"Flags={','.join(wanted['Flags'])}"] if wanted["Flags"] else []
    create = ["create", "reservation", name, *(f"{key}={value}" for key, value in settings.items()), *flags]
    if not actual:
        yield f"make the reservation {wanted['name']}", [create]
        return
    has_begun = datetime.fromisoformat(actual["StartTime"]) <= now
    same = {
        "StartTime": actual["StartTime"] == settings["StartTime"] or (has_begun and start <= now),
        "EndTime": actual["EndTime"] == settings["EndTime"],
        "Nodes": actual["Nodes"] == wanted["Nodes"] or hosts(actual["Nodes"]) == hosts(wanted["Nodes"]),
        holder: set(actual[holder].split(",")) == set(wanted[holder].split(",")),
    }
    is_other_kind = any(actual.get(key) for key in HOLDERS if key != holder)
    is_other_kind |= OUR_FLAGS.intersection(actual["Flags"].split(",")) != set(wanted["Flags"])
    if is_other_kind or (has_begun and not same["StartTime"]):
        yield f"make the reservation {wanted['name']} anew", [delete, create]
    elif changes := [f"{key}={settings[key]}" for key in settings if not same[key]]:
        yield f"set {' '.join(changes)} for the reservation {wanted['name']}", [["update", name, *changes]]


def main(action: str, folder: str) -> int:
    lines = scontrol("--oneliner", "show", "reservation").replace("(null)", "").splitlines()
    shown = (dict(reversed(re.findall(r"(\w+)=(\S*)", line))) for line in lines)
    present = {each.get("ReservationName"): each for each in shown}
    now = datetime.now().replace(microsecond=0)
    owed: list[Step] = []
    for path in sorted(Path(folder).glob("*.json")):
        wanted = json.loads(path.read_text())
        owed += steps(wanted, present.get(wanted["name"]), now)
    for description, commands in owed:
        print(description)
        for command in commands if action == "apply" else ():
            scontrol(*command)
    return int(action == "check" and bool(owed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
