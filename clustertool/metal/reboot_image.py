"""`cpushimage`: gives nodes another image than the file's, and reboots them into it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clustertool.deploy import remote
from clustertool.deploy.boot_server import BootServer, BootState
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.metal import reboot
from clustertool.metal.parallel import Outcome, Outcomes
from clustertool.metal.rolling import Manner
from clustertool.model.cluster import Cluster, Node
from clustertool.model.problems import quoted
from clustertool.model.ranges import fold


def push_image(
    cluster: Cluster,
    fleet: Fleet,
    nodes: Sequence[Node],
    reference: str | None,
    manner: Manner | None,
    outcomes: Outcomes,
    say: Callable[[str], None],
) -> list[str]:
    """None drops the assignment. Returns the guard's refusals; if there is one, nothing was changed."""
    if others := fold(node.name for node in nodes if node.boot == "other"):
        hint = "it needs `boot: ram`, `nfs` or `disk`; the lab's containers have no images"
        raise ClustertoolError(f"{others} does not boot from {cluster.keeper}", hint)
    if reference is not None:
        _require_fit(cluster, fleet, nodes, reference)
    diskless = [node for node in nodes if node.boot != "disk"]
    if manner and (refusals := reboot.refusals(cluster, diskless, manner)):
        return refusals
    server = BootServer(cluster, fleet)
    server.assign([node.name for node in nodes], reference)
    states = server.nodes()
    outcomes.update({node.name: _assigned(node, states[node.name], manner is not None) for node in nodes})
    if manner and diskless:
        say(
            f"{fold(node.name for node in diskless)}: "
            + (f"assigned {reference}" if reference else "unassigned")
        )
        reboot.require_way_back(cluster, fleet, diskless)
        reboot.reboot(cluster, fleet, diskless, manner, outcomes, say)
    return []


def _require_fit(cluster: Cluster, fleet: Fleet, nodes: Sequence[Node], reference: str) -> None:
    (reply,) = remote.call(
        fleet, "boot.image_store.listing", {cluster.keeper: {}}, None, remote.ANSWER_SECONDS
    )
    if reply.error:
        raise ClustertoolError(f"{cluster.keeper}, the boot node: {reply.error}")
    images = {f"{each['name']}@{each['id']}": each for each in reply.value}
    images |= {each["name"]: each for each in reply.value if each["current"]}
    if not (image := images.get(reference)):
        hint = "give NAME or NAME@ID from `clustertool image list`"
        raise ClustertoolError(f"{cluster.keeper} has no image {quoted(reference)}", hint)
    kind = (image["os"], image["arch"])
    if unlike := fold(node.name for node in nodes if (node.os, node.arch or "x86_64") != kind):
        raise ClustertoolError(f"{reference} is {' on '.join(kind)}, and {unlike} is not")
    if not image["disk"] and (installed := fold(node.name for node in nodes if node.boot == "disk")):
        hint = "only an image built for a node with `boot: disk` has the installer"
        raise ClustertoolError(f"{reference} can't be installed on {installed}", hint)


def _assigned(node: Node, state: BootState, wants_reboot: bool) -> Outcome:
    text = f"assigned {state.assigned}" if state.assigned else f"back to the file's image {state.reference}"
    if node.boot != "disk":
        return Outcome(True, f"{text}, from its next boot")
    if state.wanted and state.installed == state.wanted:
        return Outcome(True, f"{text}, which is on its disk already" + "; not rebooted" * wants_reboot)
    text += " for its next install; its disk is unchanged" + ", and it was not rebooted" * wants_reboot
    hint = "`clustertool install --reboot` wipes the disk and installs that"
    return Outcome(False, text, hint) if wants_reboot else Outcome(True, text)
