"""The node's clock agrees with that of a reference node.

A node reads its clock at some moment between our question and its answer, which bounds its offset from
this machine's steady clock on both sides. Delay widens the bounds but cannot move them off the truth.
"""

import contextlib
import math
import time
from collections.abc import Iterator

import pytest
import testinfra
from testinfra.host import Host

from clustertool.verify.backend import Backend
from clustertool.verify.results import NotTriedError
from clustertool.verify.scope import Scope

LIMIT = 1.0  # seconds
ROUNDS = 5


class Clock:
    def __init__(self, host: Host) -> None:
        self.name = host.backend.hostname
        self._command = host.backend.start("while read -r line; do date '+time %s.%N' || exit; done")

    def offset(self) -> tuple[float, float]:
        """The least and the most by which it can be ahead of this machine's steady clock."""
        asked = time.monotonic()
        self._command.send(b"\n")
        answer = self._command.answer("time", Backend.connections.timeout)
        answered = time.monotonic()
        if not answer:
            raise NotTriedError(f"cannot read the clock of {self.name}: {self._command.errors}")
        return float(answer[0]) - answered, float(answer[0]) - asked

    def close(self) -> None:
        self._command.close()


@pytest.fixture(scope="session")
def reference(verify_scope: Scope) -> Iterator[Clock]:
    answering = [name for name in verify_scope.clock_references if not Backend.connections.failure(name)]
    if not answering:
        raise NotTriedError("none of the nodes that serve as the reference answers")
    with contextlib.closing(Clock(testinfra.get_host(answering[0]))) as clock:
        yield clock


def test_clock(host: Host, reference: Clock) -> None:
    if host.backend.hostname == reference.name:
        pytest.skip("the others are compared with it")
    least, most = -math.inf, math.inf
    with contextlib.closing(Clock(host)) as clock:
        for round_number in range(ROUNDS):
            (our_least, our_most), (its_least, its_most) = reference.offset(), clock.offset()
            least, most = max(least, its_least - our_most), min(most, its_most - our_least)
            if least >= -LIMIT and most <= LIMIT:
                return
            # The first round also waits for the shell, and would give a poor figure.
            if round_number and (least > LIMIT or most < -LIMIT):
                direction = "ahead of" if least > 0 else "behind"
                skew = abs(least + most) / 2
                pytest.fail(f"about {skew:.0f} s {direction} {reference.name}; the limit is {LIMIT:g} s")
    raise NotTriedError(f"answers are too slow to tell if it is within {LIMIT:g} s of {reference.name}")
