"""Times a jail's clone, entry and removal, as a member types them on the node, in the example lab.

python -m benchmarks.jails [--repeats 9] [--lab FOLDER]
"""

import argparse
import statistics
import sys
import time
from contextlib import nullcontext

from tests.support.lab import Lab, deployed_example

NODE = "login1"
CLONE_TARGET = 1.0
STEPS = {"clone": "clone open timed", "enter": "enter timed -- true", "rm": "rm timed"}


def measure(lab: Lab, repeats: int) -> dict[str, list[float]]:
    """By the node's own shell, so that no SSH login is counted."""
    commands = "; ".join(f"time clustertool jail {step} >/dev/null" for step in STEPS.values())
    script = f"set -e; TIMEFORMAT=%R; for _ in $(seq {repeats}); do {commands}; done"
    times = [float(line) for line in lab.ssh(NODE, script, "user2").stderr.split()]
    return {name: times[index :: len(STEPS)] for index, name in enumerate(STEPS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--lab", metavar="FOLDER", help="a copy of the example that is deployed already")
    options = parser.parse_args()
    with nullcontext(Lab(options.lab)) if options.lab else deployed_example("lab") as lab:
        started = time.monotonic()
        lab.clustertool("jail", "refresh", "open")
        print(f"refresh {time.monotonic() - started:6.1f} s")
        size = lab.ssh(NODE, "cd /var/lib/clustertool/jails/trees; du -sm .; find . | wc -l").stdout.split()
        print(f"the tree has {size[2]} files, {size[0]} MiB")
        times = measure(lab, options.repeats)
    for name, each in times.items():
        print(f"{name:<7} {statistics.median(each):6.2f} s, at most {max(each):.2f} s")
    if statistics.median(times["clone"]) >= CLONE_TARGET:
        sys.exit(f"a clone should take under {CLONE_TARGET} s")


if __name__ == "__main__":
    main()
