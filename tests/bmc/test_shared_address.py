"""Nodes behind one BMC address, as in a blade chassis or behind forwarded ports."""

import pytest

from tests.support.bmc import IpmiSim, ScriptedRedfish

SYSTEMS = ScriptedRedfish.SYSTEMS
REDFISH = {"protocol": "redfish"}


def test_ports_tell_nodes_apart(admin, tmp_path):
    with IpmiSim(tmp_path / "a", "127.0.1.1") as first, IpmiSim(tmp_path / "b", "127.0.1.1") as second:
        admin.describe({"n1": first.bmc, "n2": second.bmc})
        admin.run("power", "on", "n2")
        assert (first.changes(), second.changes()) == ([], ["power 1"])


def test_systems_tell_nodes_apart(admin, redfish):
    chassis = redfish()
    members = [{"@odata.id": f"{SYSTEMS}/{name}"} for name in "12"]
    chassis.replies[f"GET {SYSTEMS}"] = (200, {"Members": members}, {})
    chassis.replies[f"GET {SYSTEMS}/2"] = (200, {"PowerState": "On"}, {})
    admin.describe({f"n{name}": {**chassis.bmc, "system": name} for name in "12"})
    admin.pin(n1=chassis, n2=chassis)
    assert admin.run("power", "status", "@all").stdout == "n1: off\nn2: on\n"


@pytest.mark.parametrize(
    "pair",
    [
        ({}, {}),
        ({}, {"port": 623}),
        ({}, REDFISH),
        ({"system": "1"}, {"system": "2"}),  # IPMI knows no systems
        (REDFISH, {**REDFISH, "system": "2"}),
        ({**REDFISH, "system": "2"}, REDFISH),
        ({**REDFISH, "system": "2"}, {**REDFISH, "system": "2"}),
    ],
)
def test_two_nodes_on_the_same_power_switch_are_refused(admin, pair):
    admin.describe({"n1": None})
    admin.describe({f"n{number}": {"address": "127.0.1.1", **bmc} for number, bmc in enumerate(pair, 1)})
    assert "n2 has the address 127.0.1.1, as n1 does" in admin.run("check", status=2).stderr
