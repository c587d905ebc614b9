import os
import shutil
import time
from types import SimpleNamespace

import pytest

from clustertool.errors import ClustertoolError
from clustertool.images import eviction
from clustertool.images.layers import Layers, Step

MIB, DAY = 1 << 20, 24 * 3600


@pytest.fixture
def layers(tmp_path, monkeypatch):
    """On a disk of 100 MiB that holds nothing else."""

    def usage(path):
        return SimpleNamespace(free=(100 - len(list(tmp_path.glob("*/*/tree/data")))) * MIB)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    for name in ("WANTED_FREE_BYTES", "LEAST_FREE_BYTES"):
        monkeypatch.setattr(eviction, name, 0)
    (tmp_path / "scratch").mkdir()
    return Layers(tmp_path, tmp_path / "scratch", print)


def step(name):
    def make(sandbox):
        (sandbox.changes / "data").write_bytes(os.urandom(MIB))

    return Step([name], make)


def add_unused_for(layers, days):
    (layer,) = layers.add((), step(str(days)))
    os.utime(layer.folder / "notes.json", (time.time() - days * DAY,) * 2)
    return layer.folder


@pytest.mark.parametrize(
    ("most_idle", "kept"), [(50, [0, 0.5, 2, 3, 13]), (2.5, [0, 0.5, 2, 3]), (0, [0, 0.5])]
)
def test_idle_layers_go_oldest_first_and_todays_stay(layers, tmp_path, monkeypatch, most_idle, kept):
    monkeypatch.setattr(eviction, "MOST_IDLE_BYTES", most_idle * MIB)
    folders = {days: add_unused_for(layers, days) for days in (0, 0.5, 2, 3, 13, 15)}
    eviction.clear_up(tmp_path)
    assert [days for days, folder in folders.items() if folder.parent.exists()] == kept
    assert all(layers.find((), step(str(days))) for days in kept)


def test_a_disk_that_runs_short_loses_upper_layers_before_those_below(layers, tmp_path, monkeypatch):
    stack = ()
    for name in "abc":
        stack = layers.add(stack, step(name))
    monkeypatch.setattr(eviction, "WANTED_FREE_BYTES", 98 * MIB)
    eviction.clear_up(tmp_path)
    assert [layer.folder.exists() for layer in stack] == [True, True, False]


def test_a_build_stops_before_it_fills_the_disk(layers, monkeypatch):
    monkeypatch.setattr(eviction, "LEAST_FREE_BYTES", 100 * MIB)
    stack = layers.add((), step("a"))
    with pytest.raises(ClustertoolError, match="99 MiB free"):
        layers.add(stack, step("b"))
