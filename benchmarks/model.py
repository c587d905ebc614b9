"""Time and peak memory of `check` and `render boot` as a cluster grows, and the time to refuse a bomb.

python benchmarks/model.py [--nodes 10000 100000] [--repeats 3] [--commands check render]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from ipaddress import IPv4Address
from pathlib import Path

HEAD = """\
version: 1
name: big
target: hardware
networks:
  login: {subnet: 10.10.1.0/24}
  compute: {subnet: 10.128.0.0/12}
groups:
  compute: {cpus: 24, memory: 64G}
nodes:
  boot: {groups: [boot], addresses: {login: 10.10.1.2, compute: 10.128.0.2}}
  sdb: {groups: [sdb], addresses: {login: 10.10.1.3, compute: 10.128.0.3}}
  login1: {groups: [eslogin], addresses: {login: 10.10.1.11}}
"""
FIRST_ADDRESS = IPv4Address("10.128.1.0")


def mac(number: int) -> str:
    return (0x525400000000 + number).to_bytes(6).hex(":")


def entry(name: str, number: int, rest: str) -> str:
    return f"  {name}: {{groups: [compute], addresses: {{compute: {FIRST_ADDRESS + number}}}, {rest}}}\n"


def write_range(directory: Path, count: int) -> None:
    (directory / "cluster.yml").write_text(HEAD + entry(f"nid[000001-{count:06}]", 1, "macs: macs.csv"))
    with open(directory / "macs.csv", "w") as table:
        table.write("name,mac\n")
        table.writelines(f"nid{n:06},{mac(n)}\n" for n in range(1, count + 1))


def write_entries(directory: Path, count: int) -> None:
    with open(directory / "cluster.yml", "w") as file:
        file.write(HEAD)
        file.writelines(entry(f"nid{n:06}", n, f"mac: {mac(n)}") for n in range(1, count + 1))


def write_alias_bomb(directory: Path, count: int) -> None:
    lines = [f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(count)]
    (directory / "cluster.yml").write_text(HEAD + "x-0: &a0 x\n" + "".join(lines))


def measure(label: str, directory: Path, command: str, repeats: int, expected_status: int = 0) -> None:
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
            arguments = ["render", "boot", "--out", out] if command == "render" else [command]
            start = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "clustertool", *arguments, "-f", str(directory)],
                stdout=log,
                stderr=log,
            )
            _, status, usage = os.wait4(process.pid, 0)
            runs.append(
                (time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
            )
            if os.waitstatus_to_exitcode(status) != expected_status:
                log.seek(0)
                sys.exit(f"{command} on {label} ended unexpectedly:\n{log.read(2000)}")
    wall, cpu, memory = min(runs)
    print(f"{label:<34} {command:<7} {wall:6.2f} s {cpu:6.2f} s CPU {memory:5.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[2, 10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run is reported")
    parser.add_argument("--commands", nargs="+", choices=["check", "render"], default=["check", "render"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        for form, write in (("range and MAC table", write_range), ("one entry each", write_entries)):
            for count in options.nodes:
                write(directory, count)
                for command in options.commands:
                    measure(f"{count:,} nodes, {form}", directory, command, options.repeats)
        for label, write, size in (
            ("refusing a range of 200,001", write_range, 200_001),
            ("refusing 200,001 entries", write_entries, 200_001),
            ("refusing an alias bomb", write_alias_bomb, 20),
        ):
            write(directory, size)
            measure(label, directory, "check", options.repeats, expected_status=2)


if __name__ == "__main__":
    main()
