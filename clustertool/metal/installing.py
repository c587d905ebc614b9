"""`install`: says what would be lost, arms nodes, and reboots them into the installer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from clustertool.deploy import identities
from clustertool.deploy.boot_server import BootServer
from clustertool.errors import ClustertoolError, UsageError
from clustertool.fanout.fleet import Fleet
from clustertool.metal.bmc import Boot, Endpoint
from clustertool.metal.endpoints import find_endpoints, select_bmcs
from clustertool.metal.operations import Operations
from clustertool.metal.parallel import Outcome, Outcomes, on_each
from clustertool.metal.reboot import reboot
from clustertool.metal.rolling import Manner
from clustertool.model import disks
from clustertool.model.cluster import Cluster, Node
from clustertool.model.ranges import fold
from clustertool.node.install.choice import describe

BMC_SECONDS, SWITCH_SECONDS, STAGGER_SECONDS = 10, 60, 0.2


def require_disk_nodes(cluster: Cluster, nodes: Sequence[Node]) -> None:
    if containers := fold(node.name for node in nodes if node.is_container):
        raise UsageError(f"{containers} is a container in the lab, with no disk", "see `lab.machines`")
    if others := fold(node.name for node in nodes if node.boot != "disk"):
        hint = f"give `boot: disk` in {cluster.path.name}, or end the selection with '!{others}'"
        raise UsageError(f"{others} is not installed to disk", hint)


def losses(cluster: Cluster, fleet: Fleet, nodes: Sequence[Node]) -> list[str]:
    """What the admin is asked about. Raises if a node could not be installed as the file says."""
    states = BootServer(cluster, fleet).nodes()
    if unknown := fold(n.name for n in nodes if not (states[n.name].served and states[n.name].wanted)):
        hint = "it needs a MAC, a deploy and an image; see `clustertool status`"
        raise ClustertoolError(f"the boot node has nothing to install on {unknown}", hint)
    deployed = identities.install_settings(cluster, fleet, [node.name for node in nodes])
    if stale := fold(n.name for n in nodes if deployed.get(n.name) != disks.install_settings(n)):
        message = (
            f"the disk or kernel_args of {stale} are not deployed, so it would not be installed as described"
        )
        raise ClustertoolError(message, "run `clustertool deploy` first")
    alike: dict[str, list[str]] = {}
    for node in nodes:
        state = states[node.name]
        layout = (f"{p.place} {f'{p.mib}M' if p.mib else 'rest'} {p.type}" for p in disks.partitions(node))
        lines = [
            f"wipes   all of the disk that fits {describe(disks.criteria(node))}",
            f"image   {(state.reference or '').partition('@')[0]}@{state.wanted}",
            f"layout  {', '.join(each.removesuffix(' swap') for each in layout)}",
        ]
        kept = [f"the shared {place}" for place, each in cluster.storage.items() if each.server == node.name]
        kept += ["Slurm's queue and accounting database"] * ("sdb" in node.groups)
        lines += [f"LOSES   {', '.join(kept)}, unless on another disk"] * bool(kept)
        alike.setdefault("\n  ".join(lines), []).append(node.name)
    return [f"{fold(names)}:\n  {text}" for text, names in alike.items()]


def arm(cluster: Cluster, fleet: Fleet, nodes: Sequence[Node]) -> Outcomes:
    names = [node.name for node in nodes]
    BootServer(cluster, fleet).arm(names, "wipe")
    return dict.fromkeys(names, Outcome(True, "armed: wiped and installed at its next network boot"))


def disarm(cluster: Cluster, fleet: Fleet, nodes: Sequence[Node]) -> Outcomes:
    server = BootServer(cluster, fleet)
    states = server.nodes()
    server.arm([node.name for node in nodes], None)
    late = Outcome(False, "disarmed, but its install had begun", "if that is cut off, install it again")
    return {
        node.name: late
        if states[node.name].stage == "installing"
        else Outcome(True, "disarmed" if states[node.name].armed else "was not armed")
        for node in nodes
    }


def install_now(
    cluster: Cluster,
    fleet: Fleet,
    nodes: Sequence[Node],
    timeout: float,
    force: bool,
    outcomes: Outcomes,
    say: Callable[[str], None],
) -> None:
    bmcs = _bmcs(cluster, nodes, say)
    operations = Operations(SWITCH_SECONDS, STAGGER_SECONDS)

    def through_bmcs(names: Collection[str], work: Callable[[Endpoint], str]) -> dict[str, str]:
        done: Outcomes = {}
        on_each([bmcs[name] for name in names if name in bmcs], work, done)
        return {name: each.text for name, each in done.items() if not each.ok}

    def power_cycle(names: Collection[str]) -> dict[str, str]:
        without = "it does not answer and has no BMC; switch it on by hand"
        return {name: without for name in names if name not in bmcs} | through_bmcs(names, operations.cycle)

    if unset := through_bmcs(bmcs, lambda each: operations.set_boot(each, Boot("pxe", False))):
        say(f"{fold(unset)}: left to the firmware's boot order: {next(iter(unset.values()))}")
    arm(cluster, fleet, nodes)
    try:
        reboot(cluster, fleet, nodes, Manner(timeout, force=force, power_cycle=power_cycle), outcomes, say)
    finally:
        states = BootServer(cluster, fleet).nodes()
        if armed := fold(node.name for node in nodes if states[node.name].armed):
            say(f"{armed} is still armed; `clustertool install --disarm` undoes that")


def _bmcs(cluster: Cluster, nodes: Sequence[Node], say: Callable[[str], None]) -> dict[str, Endpoint]:
    if not (names := fold(node.name for node in nodes if node.bmc and node.bmc.address)):
        return {}
    try:
        return {each.node: each for each in find_endpoints(cluster, select_bmcs(cluster, names), BMC_SECONDS)}
    except ClustertoolError as error:
        say(f"going on without BMCs: {error.message}")
        return {}
