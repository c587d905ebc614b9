"""Times the way to a shell through a podman broker, beside a plain SSH login, in the logins example's lab.

python -m benchmarks.logins [--repeats 15] [--users 50] [--lab FOLDER]
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from tests.support.lab import Lab
from tests.support.logins import PodmanSite

NEW_TARGET, RATIO_TARGET = 1.5, 2.5
USER = "user1"


def seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def one_user(site: PodmanSite, repeats: int) -> dict[str, list[float]]:
    """In turns, so that all three meet the same load."""
    times: dict[str, list[float]] = {"plain": [], "new": [], "existing": []}
    for _ in range(repeats):
        site.clustertool("logins", "delete", "--owner", USER)
        times["new"].append(seconds(lambda: site.ssh(USER, "true")))
        times["existing"].append(seconds(lambda: site.ssh(USER, "true")))
        times["plain"].append(seconds(lambda: site.on_node("true", USER)))
    return times


def crowd(site: PodmanSite, users: list[str]) -> int:
    """Returns how many were lost."""

    def log_in(user: str) -> bool:
        done = site.ssh(user, "id -un; echo $UAI_NAME", check=False)
        print(done.stderr, end="", file=sys.stderr)
        return bool(done.returncode == 0 and done.stdout.startswith(f"{user}\nuai-{user}-"))

    lost = 0
    for kind in ("new", "existing"):
        with ThreadPoolExecutor(len(users)) as pool:
            started = time.monotonic()
            arrived = sum(pool.map(log_in, users))
        print(f"{len(users)} users at once, {kind}: {arrived} arrived in {time.monotonic() - started:.1f} s")
        lost += len(users) - arrived
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--lab", metavar="FOLDER", help="a copy of the example, which is left up")
    options = parser.parse_args()
    users = [f"guest{number}" for number in range(options.users)]

    def add_users(document: dict[str, Any]) -> None:
        document["users"] |= {user: {"uid": uid} for uid, user in enumerate(users, 6000)}

    with ExitStack() as stack:
        if options.lab:
            lab = Lab(options.lab)
        else:
            lab = Lab.copy_of("logins", stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(lab.down)
        stack.enter_context(lab.edited(add_users))
        lab.deploy()
        site = PodmanSite(lab)
        times = one_user(site, options.repeats)
        for name, each in times.items():
            print(f"{name:<9} {statistics.median(each):5.2f} s, at most {max(each):.2f} s")
        ratio = statistics.median(times["existing"]) / statistics.median(times["plain"])
        print(f"an existing instance takes {ratio:.2f} times a plain login")
        lost = crowd(site, users)
    if lost or ratio > RATIO_TARGET or statistics.median(times["new"]) > NEW_TARGET:
        sys.exit(f"the targets are {NEW_TARGET} s for a new instance, {RATIO_TARGET} times, and nobody lost")


if __name__ == "__main__":
    main()
