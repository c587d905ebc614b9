"""The controller's time and memory to work out every node's state, with all the built-in roles.

Measures what a plan does between nodes' answers: reading the file, rendering each bundle with real secrets,
and packing each request. Then it publishes them as identities, in a store of its own. It contacts nothing.

    python -m benchmarks.planning [--nodes 1000 10000 30000]
"""

import argparse
import gc
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clustertool.deploy.identities import Identities
from clustertool.deploy.observation import NODES_AT_ONCE
from clustertool.deploy.packing import Packer
from clustertool.model.cluster import Cluster
from clustertool.model.load import load_cluster
from clustertool.node.boot import identities
from clustertool.render.renderer import Renderer
from clustertool.render.state import Bundle, Known
from clustertool.secrets import kinds

USERS = 200
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
CLUSTER = """\
version: 1
name: large
target: hardware
networks: {{login: {{subnet: 10.1.0.0/24}}, compute: {{subnet: 10.64.0.0/12}}}}
nodes:
  boot: {{groups: [boot], addresses: {{login: 10.1.0.2, compute: 10.64.0.2}}}}
  sdb: {{groups: [sdb], addresses: {{login: 10.1.0.3, compute: 10.64.0.3}}}}
  login1: {{groups: [eslogin], addresses: {{login: 10.1.0.11}}}}
  nid[000001-{count:06}]: {{groups: [compute], addresses: {{compute: 10.64.1.1}}, cpus: 48, memory: 250000}}
groups: {{compute: {{boot: ram}}}}
users:
"""


def measure(path: Path) -> None:
    gc.set_threshold(100_000)  # As the command does.
    key = kinds.generate("ssh_key")
    started = time.perf_counter()
    cluster = load_cluster(path)
    secrets: dict[str, bytes] = {}
    known = Known(secrets)
    renderer = Renderer(cluster, known)
    for node in cluster.nodes.values():
        for need in renderer.needs(node):
            if not need.is_secret:
                known.remembered[need.name] = need.otherwise
            elif need.name not in secrets:
                secrets[need.name] = key if need.otherwise == "ssh_key" else kinds.generate(need.otherwise)
                if need.otherwise == "ssh_key":
                    known.public_keys[need.name] = kinds.public_key(need.name, key)
    bundles = [renderer.bundle(node) for node in cluster.nodes.values()]
    sent = 0
    for start in range(0, len(bundles), NODES_AT_ONCE):
        packer = Packer()
        sent += sum(
            len(packer.packed(role)) for bundle in bundles[start : start + NODES_AT_ONCE] for role in bundle
        )
    seconds, megabytes = (
        time.perf_counter() - started,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
    )
    print(
        f"{len(bundles):7,} nodes: {seconds:.1f} s, {megabytes} MB, {sent // len(bundles) >> 10} KB a request"
    )
    if cluster.booted:
        with tempfile.TemporaryDirectory() as home:
            measure_identities(cluster, dict(zip(cluster.nodes, bundles, strict=True)), home)


def measure_identities(cluster: Cluster, bundles: dict[str, Bundle], home: str) -> None:
    def store(function: str, **arguments: object) -> object:
        return getattr(identities, function)(**arguments, home=home)

    for what in ("all new", "unchanged"):
        started = time.perf_counter()
        Identities(cluster, bundles, store).publish()
        print(f"{'':15}identities, {what}: {time.perf_counter() - started:.2f} s")
    started = time.perf_counter()
    size = len(identities.answer(cluster.booted[-1].name, home) or b"")
    milliseconds = (time.perf_counter() - started) * 1000
    stored = Path(home, "identities.db").stat().st_size
    print(f"{'':15}{stored >> 20} MB stored; one answer of {size >> 10} KB in {milliseconds:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, nargs="+", default=[1_000, 10_000, 30_000])
    parser.add_argument("--file", type=Path, help="measure this cluster file instead")
    options = parser.parse_args()
    if options.file:
        measure(options.file)
        return
    users = "".join(f"  user{number}: {{uid: {2000 + number}, keys: [{KEY}]}}\n" for number in range(USERS))
    for count in options.nodes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "cluster.yml")
            path.write_text(CLUSTER.format(count=count) + users)
            subprocess.run([sys.executable, "-m", "benchmarks.planning", "--file", path], check=True)


if __name__ == "__main__":
    main()
