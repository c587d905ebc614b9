"""Time and peak memory of `power` against ipmi_sim BMCs on loopback, with and without silent ones.

python -m benchmarks.power [--live 64] [--silent 1000] [--timeout 3] [--repeats 3]
"""

import argparse
import json
import os
import resource
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack
from ipaddress import IPv4Address
from itertools import count, pairwise
from pathlib import Path

from clustertool.model.ranges import expand
from tests.support.bmc import USER, Admin, IpmiSim, bound

STAGGER = 0.1


def measure(admin: Admin, arguments: list[str], answers: int, repeats: int) -> None:
    times, peak = [], 0
    for _ in range(repeats):
        started = time.monotonic()
        process = admin.start("power", *arguments, "--json")
        report = json.load(process.stdout)
        peak = max(peak, os.wait4(process.pid, 0)[2].ru_maxrss)
        times.append(time.monotonic() - started)
        assert sum(len(expand(each["nodes"])) for each in report["results"]) == answers, report
    print(f"{' '.join(arguments):<32} {statistics.median(times):6.2f} s {peak / 1024:5.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"live": 64, "silent": 1000, "timeout": 3, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    addresses = (str(IPv4Address("127.1.0.1") + number) for number in count())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["CLUSTERTOOL_VAULT_KEY"] = str(folder / "vault.key")
        os.environ.pop("CLUSTERTOOL_FILE", None)
        sims = [stack.enter_context(IpmiSim(folder / str(n), next(addresses))) for n in range(options.live)]
        bmcs = {f"n{number}": sim.bmc for number, sim in enumerate(sims, 1)}
        for number in range(options.silent):
            address, port = stack.enter_context(bound(next(addresses), socket.SOCK_DGRAM)).getsockname()
            bmcs[f"silent{number}"] = {"address": address, "port": port, "user": USER}
        admin = Admin(folder / "site", dict(os.environ))
        admin.describe(bmcs)
        live = f"n[1-{options.live}]"
        print(f"{options.live} live and {options.silent} silent BMCs")
        measure(admin, ["status", "n1"], 1, options.repeats)
        measure(admin, ["status", live], options.live, options.repeats)
        measure(admin, ["status", "@all", f"--timeout={options.timeout}"], options.live, options.repeats)
        measure(admin, ["on", live, f"--stagger={STAGGER}"], options.live, 1)
        gaps = [b - a for a, b in pairwise(sorted(float(sim.log()[0][2]) for sim in sims))]
        print(f"between power-ons: median {statistics.median(gaps):.3f} s, least {min(gaps):.3f} s")
        measure(admin, ["off", live], options.live, 1)


if __name__ == "__main__":
    main()
