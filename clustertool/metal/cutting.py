"""`power off` and `power cycle`: look, check the guard, then cut in an order that lets us finish."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clustertool.metal import guard
from clustertool.metal.bmc import OFF, Endpoint
from clustertool.metal.operations import Operations
from clustertool.metal.parallel import Outcome, Outcomes, on_each
from clustertool.model.cluster import Cluster
from clustertool.model.ranges import fold


def cut(
    cluster: Cluster,
    endpoints: Sequence[Endpoint],
    operations: Operations,
    outcomes: Outcomes,
    *,
    cycle: bool,
    force: bool,
    last_words: Callable[[str], None],
) -> list[str]:
    """Returns the guard's refusals. If there is one, no node was changed."""
    found: Outcomes = {}
    on_each(endpoints, operations.status, found)
    outcomes.update(found)
    answering = [each for each in endpoints if found[each.node].ok]
    dark = {each.node for each in answering if found[each.node].text == OFF}
    running = [cluster.nodes[each.node] for each in answering if each.node not in dark]
    if not force and (refusals := guard.refusals(cluster, running)):
        return refusals

    def work(endpoint: Endpoint) -> str:
        if endpoint.node in dark:
            return operations.on(endpoint)
        return operations.cycle(endpoint) if cycle else operations.off(endpoint)

    if not cycle:
        outcomes.update(dict.fromkeys(dark, Outcome(True, "already off")))
        answering = [each for each in answering if each.node not in dark]
    own = guard.this_machine(cluster, running)
    # Our route to the other BMCs may lead through a boot node.
    routers = {node.name for node in running if "boot" in node.groups} - own
    later = routers | own
    on_each([each for each in answering if each.node not in later], work, outcomes)
    on_each(
        [each for each in answering if each.node in routers],
        operations.cycle_router if cycle else work,
        outcomes,
    )
    if own:
        last_words(fold(own))
        final = operations.cycle_this_machine if cycle else operations.off
        on_each([each for each in answering if each.node in own], final, outcomes)
    return []
