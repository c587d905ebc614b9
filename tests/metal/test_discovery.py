"""A blank machine that no table lists becomes a node; and the boot services under a real systemd."""

import json
import time

import pytest

from tests.support.metal import BOOT_SECONDS

UNITS = "clustertool-boot clustertool-dhcp clustertool-http"
NODE = "nid00001"


def processes(lab):
    return lab.ssh("boot", f"systemctl show --value --property MainPID {UNITS}").stdout.split()


def status(lab):
    return json.loads(lab.clustertool("status", NODE, "--json").stdout)["nodes"][NODE]


@pytest.fixture
def without_mac(metal):
    table = metal.folder / "macs.csv"
    original = table.read_text()
    metal.power("off", NODE, "--force")
    table.write_text("".join(row for row in original.splitlines(True) if NODE not in row))
    yield table
    metal.power("off", NODE, "--force")
    table.write_text(original)
    metal.clustertool("deploy", "--yes", "boot")


def test_a_blank_machine_is_discovered_and_boots(metal, without_mac):
    before = processes(metal)
    metal.deploy("boot")
    metal.power("on", NODE)
    found = metal.clustertool("discover", "@compute", "--wait", str(BOOT_SECONDS), "--yes", "--json")
    mac = json.loads(found.stdout)["assigned"][NODE]
    assert without_mac.read_text().endswith(f"{NODE},{mac}\n")
    assert "its MAC is not deployed" in status(metal)["notes"]

    started = time.time()
    metal.deploy("boot")
    metal.power("cycle", NODE, "--force")
    metal.wait_for_stage(NODE, "ready", since=started)
    assert mac in metal.ssh(NODE, "ip -brief link").stdout
    shown = status(metal)
    assert shown["running"] and (shown["running"], shown["notes"]) == (shown["wanted"], [])
    assert json.loads(metal.clustertool("discover", "--json").stdout)["machines"] == []
    assert processes(metal) == before


@pytest.mark.slow
def test_the_services_return_after_a_crash_and_wait_for_their_address(metal):
    listening = "[ $(ss -Hlntu src 10.10.16.2 | grep -cE ':(69|612|8069) ') = 3 ]"
    address = "10.10.16.2/20 dev $link"
    metal.ssh(
        "boot",
        f"""set -e
        link=$(ip -brief address show to 10.10.16.2 | cut -d' ' -f1 | cut -d@ -f1)
        trap 'ip address replace {address}' EXIT
        ip address delete {address}
        systemctl kill --signal KILL {UNITS}
        sleep 15""",
    )
    metal.wait_until("boot", listening)
    metal.wait_until("boot", f"systemctl is-active {UNITS} | grep -cx active | grep -qx 3")


def test_the_site_s_nginx_is_left_alone_but_a_stock_one_does_not_start(metal):
    tidy = "/usr/local/libexec/clustertool/disable-stock-nginx; systemctl is-enabled nginx"
    try:
        assert metal.ssh("boot", f"systemctl enable nginx; {tidy}", check=False).stdout == "disabled\n"
        assert metal.ssh("boot", f"systemctl enable --now nginx; {tidy}").stdout == "enabled\n"
        metal.ssh("boot", "systemctl restart clustertool-http && systemctl is-active nginx")
    finally:
        metal.ssh("boot", "systemctl disable --now nginx")
    metal.ssh("boot", "systemctl is-active clustertool-http")
