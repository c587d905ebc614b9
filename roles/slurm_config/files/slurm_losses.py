#!/usr/bin/python3 -IS
"""Usage: slurm-losses FILE   Fails if slurmctld would lose jobs or accounting with this slurm.conf."""

from __future__ import annotations

import re
import socket
import subprocess
import sys
from collections.abc import Iterator

WAIT = "keep it until they end, or cancel them"


def ask(*command: str) -> list[str]:
    """A query that fails never means that there are no jobs."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed, so jobs could be lost; stop slurmctld to go on anyway\n{done.stderr}")
    return done.stdout.splitlines()


def expand(ranges: list[str]) -> set[str]:
    chunks = (",".join(ranges[start : start + 500]) for start in range(0, len(ranges), 500))
    return {name for chunk in chunks for name in ask("scontrol", "show", "hostnames", chunk)}


def read_lines(path: str) -> list[dict[str, str]]:
    with open(path, encoding="utf-8") as file:
        return [{key.lower(): value for key, value in re.findall(r"(\w+)=(\S*)", line)} for line in file]


def lost_jobs(lines: list[dict[str, str]]) -> Iterator[str]:
    """slurmctld kills a job whose partition or node is gone, or whose node has other cores or GPUs."""
    used = {name for row in ask("squeue", "--all", "--noheader", "--format=%P") for name in row.split(",")}
    for name in sorted(used - {line.get("partitionname") for line in lines}):
        yield f"the partition {name} still has jobs: {WAIT}"
    busy = expand(sorted(set(ask("squeue", "--all", "--noheader", "--states=R,S,CF", "--format=%N")) - {""}))
    if not busy:
        return
    declared = {name: line for line in lines if "nodename" in line for name in expand([line["nodename"]])}
    for row in sorted(set(ask("sinfo", "--all", "--noheader", "--Node", "--format=%N %X %Y %G"))):
        name, sockets, cores, gres = row.split()
        if name not in busy:
            continue
        if name not in declared:
            yield f"{name} still has jobs: {WAIT}"
            continue
        line, before = declared[name], int(sockets) * int(cores)
        after = int(line.get("sockets", line.get("cpus", 1))) * int(line.get("corespersocket", 1))
        if after != before:
            yield f"{name} still has jobs, and would go from {before} cores to {after}: drain it first"
        if set(filter(None, re.sub(r"\(.*?\)", "", gres).split(","))) - set(line.get("gres", "").split(",")):
            yield f"{name} still has jobs, and would lose {gres}: declare its `gpus`, or drain it first"


def is_here(host: str) -> bool:
    try:
        with socket.socket() as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True


def lost_accounting(lines: list[dict[str, str]]) -> Iterator[str]:
    wanted = next(line["accountingstoragehost"] for line in lines if "accountingstoragehost" in line)
    settings = "\n".join(ask("scontrol", "show", "config"))
    host = re.search(r"^AccountingStorageHost *= *([\w.-]+)$", settings, re.MULTILINE)
    if host and "accounting_storage/slurmdbd" in settings and host[1] != wanted and not is_here(host[1]):
        yield f"accounting is on {host[1]}: move it here, or set AccountingStorageHost in slurm.settings"


if __name__ == "__main__":
    if subprocess.run(["systemctl", "--quiet", "is-active", "slurmctld"], check=False).returncode == 0:
        staged = read_lines(sys.argv[1])
        sys.exit("\n".join([*lost_jobs(staged), *lost_accounting(staged)]) or None)
