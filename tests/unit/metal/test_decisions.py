import socket
from dataclasses import replace

import pytest

from clustertool.metal import guard, operations
from clustertool.metal.bmc import BmcError


class Chassis:
    """Gives these readings in turn."""

    def __init__(self, *readings, refuses=None):
        self.readings, self.refuses, self.switched, self.closed = list(readings), refuses, [], 0

    def power(self):
        return self.readings.pop(0)

    def switch(self, state):
        self.switched.append(state)
        if state == self.refuses:
            raise BmcError("no")

    def close(self):
        self.closed += 1


@pytest.fixture
def pauses(monkeypatch):
    """The clock stands still, and an endpoint is its own controller."""
    pauses = []
    monkeypatch.setattr(operations, "open_controller", lambda chassis: chassis)
    monkeypatch.setattr(operations.time, "monotonic", lambda: 100.0)
    monkeypatch.setattr(operations.Operations, "_pause", lambda self, seconds: pauses.append(seconds))
    return pauses


def test_only_nodes_that_are_off_take_a_turn_and_a_long_wait_frees_the_session(pauses):
    staggered = operations.Operations(wait=1, stagger=12)
    nodes = [Chassis("off", "on"), Chassis("on"), Chassis("off", "on"), Chassis("off", "on")]
    assert [staggered.on(each) for each in nodes] == ["on", "already on", "on", "on"]
    assert [seconds for seconds in pauses if seconds] == [12, 12]
    assert [each.closed for each in nodes] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("readings", "switched"),
    [(["powering on", "powering on", "on"], []), (["powering off", "powering off", "off", "on"], ["on"])],
)
def test_a_change_under_way_is_waited_for(pauses, readings, switched):
    chassis = Chassis(*readings)
    assert operations.Operations(wait=1).on(chassis) == "on"
    assert (chassis.switched, chassis.readings) == (switched, [])


def test_a_cycle_that_stops_halfway_says_so(pauses):
    with pytest.raises(BmcError, match="switched off, but not on again"):
        operations.Operations(wait=1).cycle(Chassis("off", "off", refuses="on"))


def test_this_machine_is_known_by_its_name_too(site, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "N02.example.org")
    cluster = site.load()
    for target, own in (("hardware", {"n02"}), ("lab", set())):
        assert guard.this_machine(replace(cluster, target=target), cluster.groups["compute"]) == own
