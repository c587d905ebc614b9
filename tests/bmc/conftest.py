import contextlib
import itertools
import os

import pytest

from tests.support.bmc import Admin, Certificate, IpmiSim, ScriptedRedfish


@pytest.fixture
def admin(tmp_path, monkeypatch):
    monkeypatch.delenv("CLUSTERTOOL_FILE", raising=False)
    monkeypatch.setenv("CLUSTERTOOL_VAULT_KEY", str(tmp_path / "vault.key"))
    return Admin(tmp_path / "site", dict(os.environ))


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def addresses():
    return (f"127.0.1.{number}" for number in itertools.count(1))


@pytest.fixture
def ipmi(tmp_path, stack, addresses):
    def start(**options):
        address = next(addresses)
        return stack.enter_context(IpmiSim(tmp_path / address, address, **options))

    return start


@pytest.fixture
def redfish(tmp_path, stack, addresses):
    def start():
        address = next(addresses)
        return stack.enter_context(ScriptedRedfish(address, Certificate(tmp_path / f"{address}.pem")))

    return start
