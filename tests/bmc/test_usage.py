import select
import socket

import pytest

from clustertool.cli.main import main
from tests.support.bmc import USER, bound


@pytest.fixture
def refusal(admin, monkeypatch, capsys):
    def run(*arguments, status):
        monkeypatch.chdir(admin.folder)
        monkeypatch.setattr("sys.argv", ["clustertool", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == status
        return capsys.readouterr().err

    return run


@pytest.fixture
def bmc():
    """A BMC that must hear nothing."""
    with bound("127.0.1.1", socket.SOCK_DGRAM) as link:
        yield {"address": "127.0.1.1", "port": link.getsockname()[1], "user": USER}
        assert not select.select([link], [], [], 0)[0]


@pytest.mark.parametrize(
    "command", ["power off n1 --force", "power trust n1", "bootdev n1 pxe", "console n1"]
)
def test_a_lab_target_contacts_no_bmc(admin, refusal, bmc, command):
    admin.describe({"n1": bmc}, target="lab")
    assert "the lab has no BMCs" in refusal(*command.split(), status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["power", "on", "n1", "--lab"], "the lab has no BMCs"),
        (["--lab", "power", "on", "n1"], "the lab has no BMCs"),
        (["power", "off"], "Missing argument"),
        (["power", "off", ""], "selection is empty"),
        (["bootdev", " ", "pxe"], "selection is empty"),
        (["power", "on", "@all"], "no BMC address for n2"),
        (["power", "on", "n1,n3"], "no BMC user for n3"),
        (["console", "n1,n4"], "for one node"),
        (["console", "n4"], "enable IPMI over LAN"),
    ],
)
def test_bad_usage_contacts_no_bmc(admin, refusal, bmc, arguments, message):
    admin.describe(
        {"n1": bmc, "n2": None, "n3": "127.0.1.3", "n4": {"address": "127.0.1.4", "protocol": "redfish"}}
    )
    assert message in refusal(*arguments, status=2)


@pytest.mark.parametrize("selection", [[], [""], [" "], [","], ["!n1"], ["@all!n1"], ["@compute"], ["@"]])
@pytest.mark.parametrize("action", ["on", "off --force", "cycle --force", "status"])
def test_an_empty_selection_never_means_all(admin, refusal, bmc, action, selection):
    admin.describe({"n1": bmc})
    assert refusal("power", *action.split(), *selection, status=2)


@pytest.mark.parametrize("command", ["power off n1 --force", "bootdev n1 pxe", "console n1"])
def test_a_lab_with_machines_contacts_no_declared_bmc(admin, refusal, bmc, command):
    nodes = {"head": {"groups": ["boot", "sdb"]}, "n1": {"groups": ["compute"], "boot": "ram"}}
    admin.describe({"head": None, "n1": bmc}, nodes=nodes, lab={"machines": "qemu"})
    assert "n1 is not in the lab yet" in refusal(*command.split(), "--lab", status=1)
    assert "a container in the lab has no BMC" in refusal("power", "on", "@all", "--lab", status=2)
    assert "one boot only" in refusal("bootdev", "n1", "pxe", "--persistent", "--lab", status=2)


def test_a_missing_or_overlong_password_is_named(admin, refusal, bmc):
    admin.describe({"n1": bmc})
    admin.store(bmc_password=None)
    assert "secret set bmc_password" in refusal("power", "on", "n1", status=1)
    admin.store(bmc_password="x" * 21)
    assert "too long" in refusal("power", "on", "n1", status=2)
