"""What a job pays for the prolog, the epilog and the submit filter, and how long idev takes to a prompt.

Runs on inventories/lab, which it starts and removes, or on the lab in FOLDER.

    python -m benchmarks.jobs [--lab FOLDER] [--repeats 20]
"""

import argparse
import statistics
import time
from contextlib import nullcontext

from tests.support.jobs import Terminal, clear_queue, wait_for_empty_queue
from tests.support.lab import Lab, deployed_example

NODE = "nid00001"
HOOKS = "/usr/local/libexec/clustertool"
TIMER = """
import subprocess, sys, time
for _ in range({repeats}):
    time.sleep({pause})
    started = time.monotonic()
    subprocess.run({command!r}, shell=True, check=True, stdout=subprocess.DEVNULL)
    print(time.monotonic() - started)
"""


def show(label: str, seconds: list[float], target: str = "") -> None:
    median, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    print(f"{label:<44} median {median:6.0f} ms  worst {worst:6.0f} ms  {target}".rstrip())


def timed(lab: Lab, node: str, user: str, command: str, repeats: int, pause: float = 0) -> list[float]:
    timer = TIMER.format(command=command, repeats=repeats, pause=pause)
    return [float(line) for line in lab.ssh(node, "python3", user, stdin=timer).stdout.split()]


def to_prompt(lab: Lab, flags: str) -> float:
    with Terminal(lab, "user1", f"echo typed; idev {flags}") as terminal:
        terminal.expect("typed")
        started = time.monotonic()
        terminal.expect(rf"user1@{NODE}.*\$ ")
        took = time.monotonic() - started
        terminal.type("exit\n")
        terminal.wait()
    wait_for_empty_queue(lab)
    return took


def measure(lab: Lab, repeats: int) -> None:
    # A node's only job is the dearest: it starts the job sshd and stops it.
    hooks = f"export SLURM_JOB_ID=999999 SLURM_JOB_UID=2001; {HOOKS}/prolog && {HOOKS}/epilog"
    show("prolog and epilog", timed(lab, NODE, "root", hooks, repeats), "target 150 ms")
    for flags in ("-N 1", "-N 2"):
        show(f"idev {flags} to a prompt", [to_prompt(lab, flags) for _ in range(repeats)], "target 2000 ms")
    sbatch = "sbatch --hold --wrap true"
    show("sbatch as root, whom the filter passes", timed(lab, "login1", "root", sbatch, repeats))
    show("sbatch as a user, in a burst", timed(lab, "login1", "user1", sbatch, repeats))
    show("sbatch as a user, with every look-up", timed(lab, "login1", "user1", sbatch, repeats, pause=1))
    clear_queue(lab)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lab")
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    with nullcontext(Lab(options.lab)) if options.lab else deployed_example("lab") as lab:
        if options.lab:
            lab.deploy()
        measure(lab, options.repeats)


if __name__ == "__main__":
    main()
