"""What our startup scripts add to a shell.

Two containers of the lab's image take turns: one has the example lab's environment and file systems, the
other only its users. Each shell is started many times by an ordinary user, and the medians are compared.
For "ours", Lmod's program is replaced by /bin/true, so starting it is still counted and its work is not.

    python -m benchmarks.startup [--runs 200]
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import yaml

from clustertool.resources import INVENTORIES
from tests.support.shells import SHELLS, Machine, running_machine

ROUNDS = 5
LMOD = "/usr/share/lmod/lmod/libexec/lmod"
# Runs in a container. Prints, for each start, the seconds that passed and those of CPU.
TIMER = """
import json, os, sys, time
shell, argv, environment, runs = json.load(sys.stdin)
quiet = [(os.POSIX_SPAWN_OPEN, number, "/dev/null", os.O_RDWR, 0) for number in range(3)]
times = []
for _ in range(runs):
    started = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawn(f"/bin/{shell}", argv, environment, file_actions=quiet), 0)
    times.append((time.perf_counter() - started, used.ru_utime + used.ru_stime))
    assert status == 0
print(json.dumps(times))
"""

Times = list[list[float]]


def ways(shell: str) -> dict[str, list[str]]:
    return {
        "ssh NODE COMMAND": [shell, "-c", ":"],
        "login": [f"-{shell}", "-c", ":"],
        "interactive login": [f"-{shell}", "-i"],
    }


def measure(machine: Machine, shell: str, argv: list[str], runs: int) -> Times:
    environment = {"HOME": f"/home/{shell}", "USER": shell, "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/games"}
    environment |= {"SSH_CLIENT": "127.0.0.1 1 22", "SSH_CONNECTION": "127.0.0.1 1 127.0.0.1 22"}
    machine.write("/tmp/timer.py", TIMER)
    request = json.dumps([shell, argv, environment | {"TERM": "dumb"}, runs])
    times: Times = json.loads(machine.root(f"runuser -u {shell} -- python3 /tmp/timer.py", request).stdout)
    return times


def milliseconds(times: Times, column: int = 0) -> float:
    return 1000 * statistics.median(each[column] for each in times)


def compare(bare: Machine, ours: Machine, runs: int) -> None:
    print(f"{'ms':24}{'bare':>8}{'ours':>8}{'added':>8}{'of CPU':>8}{'with Lmod':>11}")
    for shell in SHELLS:
        for way, argv in ways(shell).items():
            with_lmod = measure(ours, shell, argv, ROUNDS)
            ours.root(f"mv {LMOD} {LMOD}.real; cp /bin/true {LMOD}")
            before: Times = []
            after: Times = []
            for _ in range(ROUNDS):
                before += measure(bare, shell, argv, max(1, runs // ROUNDS))
                after += measure(ours, shell, argv, max(1, runs // ROUNDS))
            ours.root(f"mv {LMOD}.real {LMOD}")
            added, cpu = (milliseconds(after, column) - milliseconds(before, column) for column in (0, 1))
            print(
                f"{f'{shell}, {way}':24}{milliseconds(before):8.1f}{milliseconds(after):8.1f}"
                f"{added:8.1f}{cpu:8.1f}{milliseconds(with_lmod):11.0f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    example = yaml.load((INVENTORIES / "lab" / "cluster.yml").read_text(), yaml.BaseLoader)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_machine(Path(folder)) as bare,
        running_machine(Path(folder)) as ours,
    ):
        bare.apply(roles=["users"])
        bare.root("rm /etc/profile.d/lmod.sh")
        ours.apply(environment=example["environment"], storage=example["storage"])
        ours.root("update-module-cache")
        for machine in (bare, ours):
            machine.reset_homes()
        compare(bare, ours, runs)


if __name__ == "__main__":
    main()
