"""Following an install, by a boot node whose every answer takes a minute."""

from itertools import chain, cycle, islice, repeat
from types import SimpleNamespace

import pytest

from clustertool.deploy.boot_server import BootState
from clustertool.workflows import day_one

IMAGE = "0123456789ab"


def armed(*stages):
    return [BootState(stage, armed="blank") for stage in stages]


def slowly(states):
    return chain.from_iterable(repeat(state, 15) for state in states)


FROM_DISK = [BootState(stage, installed=IMAGE) for stage in ("installed", "dhcp", "script", "ready")]


@pytest.mark.parametrize(
    ("states", "cause"),
    [
        (slowly([*armed(None, "dhcp", "script", "installing"), *FROM_DISK]), None),
        (cycle(armed("dhcp", "script")), "stuck after"),
        (cycle(armed(None)), "stuck after power-on"),
        ([*armed("dhcp"), BootState("failed", detail="sda holds gpt")], "sda holds gpt"),
    ],
)
def test_the_waiting_ends(monkeypatch, states, cause):
    clock, states = [], islice(states, 500)
    minutes = SimpleNamespace(sleep=clock.append, monotonic=lambda: 60 * len(clock))
    monkeypatch.setattr(day_one, "time", minutes)
    server = SimpleNamespace(nodes=lambda: {"sdb": next(states)})
    failures = day_one._follow(server, ["sdb"], lambda text: None)
    assert [cause in each.cause for each in failures] == [True] * bool(cause)
