import pytest

from tests.support.c3 import C3
from tests.support.fleet import SshFleet


@pytest.fixture(scope="module")
def fleet():
    with SshFleet(5, private=["/srv"], without_python=["n005"]) as hosts:
        yield hosts


@pytest.fixture
def c3(fleet, tmp_path):
    """`main` is n001 to n003. Each test starts with /srv empty."""
    commands = C3(fleet, tmp_path)
    commands.configure(
        "cluster main {\n n004:localhost\n n[001-003]\n}\n"
        "cluster spare {\n localhost\n dead gone\n n004\n}\n"
        "cluster bare {\n localhost\n n005\n}\n"
    )
    for name in fleet.names:
        fleet.inside(name, "find /srv -mindepth 1 -delete; chmod 777 /srv")
    return commands
