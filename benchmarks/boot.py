"""Time from power-on to a job, beside a bare network boot of the same image, in the lab of inventories/metal.

    python -m benchmarks.boot [--node nid00001] [--repeats 3] [--lab FOLDER]

Both start when `power on` returns, and go through the same firmware, DHCP, iPXE, kernel, initrd and image.
The bare boot fetches no identity, has the roles' services masked but sshd, and ends at sshd's greeting.
The other ends when a batch job, queued beforehand, has made a file in its owner's home on NFS.
"""

import argparse
import shlex
import statistics
import time
from contextlib import nullcontext

from clustertool.render.renderer import Renderer
from clustertool.render.state import Known
from tests.support.jobs import as_user, wait_for_end
from tests.support.lab import deployed_example
from tests.support.metal import BOOT_SECONDS, MetalLab

AWAIT_GREETING = """\
import socket, sys, time
while True:
    try:
        with socket.create_connection((sys.argv[1], 22), 0.2) as link:
            link.settimeout(60)
            if link.recv(4) == b"SSH-":
                break
    except OSError:
        time.sleep(0.1)
print(time.time())
"""


def switch_off(lab: MetalLab, node: str) -> None:
    lab.power("off", node, "--force")
    lab.ssh("sdb", f"scontrol update node={node} state=down reason=off")


def switch_on(lab: MetalLab, node: str) -> tuple[float, float]:
    """When it was switched on, and when its sshd answered."""
    lab.power("on", node)
    started = time.time()
    command = shlex.join(["python3", "-IS", "-c", AWAIT_GREETING, lab.cluster.nodes[node].address])
    return started, float(lab.ssh("boot", command, timeout=BOOT_SECONDS).stdout)


def bare_arguments(lab: MetalLab, node: str) -> list[str]:
    cluster, known = lab.cluster, Known()
    renderer = Renderer(cluster, known)
    needs = renderer.needs(cluster.nodes[node])
    known.remembered.update({need.name: need.otherwise for need in needs if not need.is_secret})
    units = {unit for role in renderer.bundle(cluster.nodes[node]) for unit in role.services} - {"ssh"}
    return ["rd.identity=none", *(f"systemd.mask={unit}" for unit in sorted(units))]


def to_sshd(lab: MetalLab, node: str) -> float:
    arguments = bare_arguments(lab, node)
    with lab.edited(lambda file: file["nodes"][node].update(kernel_args=arguments)):
        lab.deploy("boot")
        switch_off(lab, node)
        started, answered = switch_on(lab, node)
        switch_off(lab, node)
    lab.deploy("boot")
    return answered - started


def to_job(lab: MetalLab, node: str) -> tuple[float, float]:
    switch_off(lab, node)
    submit = f"rm -f ran && sbatch --parsable -w {node} -o /dev/null --wrap ': >ran'"
    job = as_user(lab, "user1", submit).stdout.strip()
    started, answered = switch_on(lab, node)
    wait = "until [ -e ran ]; do sleep 0.5; done; stat -c %.2Y ran"
    ran = float(as_user(lab, "user1", wait, timeout=BOOT_SECONDS).stdout)
    wait_for_end(lab, job)
    return answered - started, ran - started


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--node", default="nid00001", help="nid00001 has a BIOS, and nid00002 UEFI")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--lab", help="use this deployed copy of inventories/metal, and leave it up")
    options = parser.parse_args()
    with nullcontext(MetalLab(options.lab)) if options.lab else deployed_example("metal", MetalLab) as lab:
        rounds = []
        for _ in range(options.repeats):
            rounds.append((to_sshd(lab, options.node), *to_job(lab, options.node)))
            print(
                "bare to sshd {:.1f} s; ours to sshd {:.1f} s, to a job {:.1f} s".format(*rounds[-1]),
                flush=True,
            )
    bare, _, job = map(statistics.median, zip(*rounds, strict=True))
    print(f"medians: bare {bare:.1f} s, job {job:.1f} s, {job / bare:.2f}x")


if __name__ == "__main__":
    main()
