"""Points testinfra at the scenario's lab.

A test that takes `host` runs on every node, or on those that its module lists in `testinfra_hosts`.
"""

import os
from pathlib import Path

import pytest

from tests.support.lab import Lab


def scenario_lab():
    if "CLUSTERTOOL_FILE" not in os.environ:
        raise pytest.UsageError("these tests need a converged lab: run `molecule test` in tests/")
    return Lab(Path(os.environ["CLUSTERTOOL_FILE"]).parent)


def pytest_configure(config):
    lab = scenario_lab()
    config.option.ssh_config = str(lab.ssh_config)
    config.option.hosts = ",".join(lab.cluster.nodes)
    config.option.ansible_inventory = None
    # testinfra reads no known_hosts file.
    config.addinivalue_line("filterwarnings", "ignore:Unknown ssh-ed25519 host key")


def pytest_collection_modifyitems(items):
    """testinfra ignores `testinfra_hosts` once it is given hosts of its own."""

    def is_wanted(item):
        listed = getattr(item.module, "testinfra_hosts", None)
        host = item.callspec.params.get("_testinfra_host") if hasattr(item, "callspec") else None
        return not listed or not host or host.backend.get_hostname() in listed

    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def lab():
    return scenario_lab()
