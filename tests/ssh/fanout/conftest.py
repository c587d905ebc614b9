import pytest

from clustertool.fanout.fleet import Fleet
from clustertool.fanout.host import Host
from tests.support.fleet import SshFleet


@pytest.fixture(scope="module")
def servers():
    with SshFleet(4, private=["/srv"], without_python=["n004"]) as hosts:
        yield hosts


@pytest.fixture
def fleet(servers, monkeypatch):
    """Besides the hosts, `admin`, `alice` and `cshell` are those accounts on n001."""
    for name in ("SSH_AUTH_SOCK", "C3_RSH", "CLUSTERTOOL_SSH"):
        monkeypatch.delenv(name, raising=False)
    for name, value in servers.env.items():
        monkeypatch.setenv(name, value)
    hosts = {name: Host(name) for name in servers.names}
    with Fleet(hosts | {user: Host("n001", user=user) for user in ("admin", "alice", "cshell")}) as opened:
        yield opened


@pytest.fixture
def run(fleet):
    def on_one(command, name="n001", **options):
        (result,) = fleet.run([name], command, **options)
        return result

    return on_one
