"""Only one lab is up at a time. Tests of the deployed `lab` run first; those that make their own follow.

To keep a lab between runs, name a folder in $CLUSTERTOOL_TEST_LAB. It is filled from inventories/lab if
it has no cluster file, deployed, and left up.
"""

import os

import pytest

from tests.support.lab import Lab, LabTurns


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "own_lab" in item.fixturenames or "lab_turns" in item.fixturenames)


@pytest.fixture(scope="session")
def _turns():
    turns = LabTurns()
    yield turns
    turns.end()


@pytest.fixture(scope="session")
def lab_turns(_turns):
    """For a fixture with a lab of its own: `lab_turns.give_to(lab)`, then start it. It is removed for you."""
    return _turns


@pytest.fixture(scope="session")
def lab(_turns, tmp_path_factory):
    """inventories/lab, deployed. A test leaves it as it found it."""
    kept = os.environ.get("CLUSTERTOOL_TEST_LAB")
    if kept:
        lab = Lab(kept) if Lab(kept).file.exists() else Lab.copy_of("lab", kept)
    else:
        lab = Lab.copy_of("lab", tmp_path_factory.mktemp("lab"))
        _turns.give_to(lab)
    lab.deploy()
    return lab


@pytest.fixture
def own_lab(lab_turns, tmp_path):
    """`own_lab("single")` copies an example; `own_lab(text=...)` writes a file. Neither starts the lab."""

    def make(inventory=None, *, text=None):
        folder = tmp_path / "cluster"
        lab = Lab.copy_of(inventory, folder) if text is None else Lab.from_text(text, folder)
        lab_turns.give_to(lab)
        return lab

    lab_turns.end()
    yield make
    lab_turns.end()
