"""Work on many BMCs at once, and its results."""

from __future__ import annotations

import resource
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from clustertool.metal.bmc import BmcError, Endpoint
from clustertool.model.ranges import fold

MAX_AT_ONCE = 10_000
_SPARE_FILES = 64


class Outcome(NamedTuple):
    ok: bool
    text: str
    hint: str = ""


Outcomes = dict[str, Outcome]
UNFINISHED = Outcome(
    False, "interrupted before the BMC confirmed", "`clustertool power status` shows the state"
)


def on_each(endpoints: Sequence[Endpoint], work: Callable[[Endpoint], str], outcomes: Outcomes) -> None:
    """A thread for each BMC, so that the silent ones time out together.

    `outcomes` is filled as they finish, so it is true after Ctrl-C too.
    """
    outcomes.update((each.node, UNFINISHED) for each in endpoints)
    waiting = deque(endpoints)

    def serve() -> None:
        while True:
            try:
                endpoint = waiting.popleft()
            except IndexError:
                return
            outcomes[endpoint.node] = _attempt(work, endpoint)

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(_width(len(endpoints)))]
    try:
        for index, thread in enumerate(threads):
            try:
                thread.start()
            except RuntimeError:  # The limit on processes: those started share the work.
                if not index:
                    raise
                del threads[index:]
        for thread in threads:
            thread.join()
    finally:
        waiting.clear()


def _attempt(work: Callable[[Endpoint], str], endpoint: Endpoint) -> Outcome:
    try:
        return Outcome(True, work(endpoint))
    except BmcError as error:
        return Outcome(False, error.message, error.hint)
    except Exception as error:  # One BMC must not cost the others' report. The text could hold a password.
        return Outcome(False, f"internal error: {type(error).__name__}")


def _width(count: int) -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(min(count, MAX_AT_ONCE) + _SPARE_FILES, hard)
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return max(wanted - _SPARE_FILES, 1)


def summarise(outcomes: Outcomes, refusals: Iterable[str] = ()) -> dict[str, Any]:
    alike: dict[Outcome, list[str]] = {}
    for node, outcome in outcomes.items():
        alike.setdefault(outcome, []).append(node)
    refused = list(refusals)
    return {
        "results": [{"nodes": fold(nodes), "state": each.text} for each, nodes in alike.items() if each.ok],
        "failures": [
            {"nodes": fold(nodes), "cause": each.text, "hint": each.hint}
            for each, nodes in alike.items()
            if not each.ok
        ],
        "refusals": refused,
        "succeeded": not refused and all(each.ok for each in alike),
    }
