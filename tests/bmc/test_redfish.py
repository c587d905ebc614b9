import base64
import json

import pytest

from tests.support.bmc import PASSWORD, USER, Certificate, ScriptedRedfish, Sushy

SYSTEMS, SYSTEM, RESET = ScriptedRedfish.SYSTEMS, ScriptedRedfish.SYSTEM, ScriptedRedfish.RESET


@pytest.fixture
def sushy(admin, tmp_path):
    with Sushy(tmp_path / "sushy", "127.0.3.1") as sushy:
        admin.describe({"n1": sushy.bmc})
        yield sushy


@pytest.fixture
def servers(admin, redfish):
    def start(count):
        named = {f"n{number}": redfish() for number in range(1, count + 1)}
        admin.describe({name: server.bmc for name, server in named.items()})
        admin.pin(**named)
        return list(named.values())

    return start


def causes(admin, *arguments):
    report = json.loads(admin.run(*arguments, "--json", status=1).stdout)
    return {each["nodes"]: each["cause"] for each in report["failures"]}


def test_sushy_is_pinned_asked_and_given_a_boot_device(admin, sushy):
    assert sushy.certificate.fingerprint in admin.run("power", "trust", "n1", "--yes").stderr
    assert admin.run("power", "status", "n1").stdout == "n1: off\n"
    assert admin.run("bootdev", "n1", "pxe", "--persistent").stdout == "n1: pxe at every boot\n"
    # The emulator makes every choice persistent, and has no setup screen.
    assert "disk at every boot, not disk at the next" in admin.run("bootdev", "n1", "disk", status=1).stderr
    assert "does not offer BiosSetup" in admin.run("bootdev", "n1", "bios", status=1).stderr
    admin.store(bmc_password="wrong")
    assert "refused the login" in admin.run("power", "status", "n1", status=1).stderr


@pytest.mark.slow
def test_sushys_lag_is_waited_out(admin, sushy):
    admin.pin(n1=sushy)
    for action, result, state in [("on", "on", "on"), ("cycle", "cycled, on", "on"), ("off", "off", "off")]:
        assert admin.run("power", action, "n1").stdout == f"n1: {result}\n"
        assert admin.run("power", "status", "n1").stdout == f"n1: {state}\n"


def test_cycle_sees_off_before_it_switches_on_even_if_an_answer_is_lost(admin, servers):
    plain, busy = servers(2)
    busy.replies[f"POST {RESET}"] = (504, {}, {})
    for server in (plain, busy):
        server.power, server.lag = "On", 2
    assert admin.run("power", "cycle", "@all").stdout == "n[1-2]: cycled, on\n"
    for server in (plain, busy):
        assert (server.resets, server.power) == ([("ForceOff", "On"), ("On", "Off")], "On")


def test_bootdev_is_for_one_boot_unless_persistent(admin, servers):
    (server,) = servers(1)
    assert admin.run("bootdev", "n1", "bios").stdout == "n1: bios at the next boot\n"
    assert server.boot == {"BootSourceOverrideTarget": "BiosSetup", "BootSourceOverrideEnabled": "Once"}


def test_nothing_is_sent_until_the_certificate_is_pinned_nor_after_it_changes(admin, redfish, tmp_path):
    server = redfish()
    admin.describe({"n1": server.bmc})
    assert "power trust" in admin.run("power", "on", "n1", status=1).stderr
    assert "--yes" in admin.run("power", "trust", "n1", status=2).stderr
    assert not (admin.folder / "bmc-pins.txt").exists()
    admin.run("power", "trust", "n1", "--yes")
    server.certificate = Certificate(tmp_path / "other.pem")
    assert "not the pinned one" in admin.run("power", "on", "n1", status=1).stderr
    assert "--replace" in admin.run("power", "trust", "n1", "--yes", status=1).stderr
    assert server.requests == []
    admin.run("power", "trust", "n1", "--yes", "--replace")
    assert admin.run("power", "on", "n1").stdout == "n1: on\n"


def test_an_authority_vouches_only_for_the_address_that_it_signed(admin, redfish, tmp_path):
    authority = Certificate(tmp_path / "authority.pem")
    (admin.folder / "ca.pem").write_bytes(b"\xef\xbb\xbf" + authority.pem.replace(b"\n", b"\r\n"))
    good, misnamed, self_signed = redfish(), redfish(), redfish()
    good.certificate = misnamed.certificate = Certificate(
        tmp_path / "good.pem", good.bmc["address"], authority
    )
    bmcs = {"n1": good.bmc, "n2": misnamed.bmc, "n3": self_signed.bmc}
    admin.describe(bmcs, groups={"all": {"bmc": {"user": USER}}, "rack": {"bmc": {"ca": "ca.pem"}}})
    done = admin.run("power", "status", "@all", status=1)
    assert (done.stdout, done.stderr.count("does not verify")) == ("n1: off\n", 2)
    assert misnamed.requests == self_signed.requests == []
    assert json.loads(admin.run("show", "--json").stdout)["nodes"]["n1"]["bmc"]["ca"]["name"] == "ca.pem"


def test_redirects_links_and_proxies_lead_nowhere_else(admin, servers, redfish):
    redirecting, linking, acting, staying = servers(4)
    other = redfish()
    elsewhere = f"https://{other.bmc['address']}:{other.bmc['port']}"
    redirecting.replies[f"GET {SYSTEMS}"] = (307, {}, {"Location": elsewhere + SYSTEMS})
    linking.replies[f"GET {SYSTEMS}"] = (200, {"Members": [{"@odata.id": elsewhere + SYSTEM}]}, {})
    actions = {"#ComputerSystem.Reset": {"target": elsewhere + RESET}}
    acting.replies[f"GET {SYSTEM}"] = (200, {"PowerState": "Off", "Actions": actions}, {})
    staying.replies[f"GET {SYSTEMS}"] = (308, {}, {"Location": f"{SYSTEMS}/"})
    admin.environment |= dict.fromkeys(("https_proxy", "HTTPS_PROXY", "ALL_PROXY"), elsewhere)
    admin.environment |= {"no_proxy": "", "NO_PROXY": ""}
    assert causes(admin, "power", "on", "@all") == {
        "n[1-3]": "the BMC points to another host, port or protocol, which was not followed"
    }
    assert (other.connections, staying.power) == (0, "On")


def test_odd_answers_fail_their_own_node_and_show_no_password(admin, servers):
    token = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    echo = {"error": {"message": f"\x1b[2J{PASSWORD} {token}"}}
    two = {"Members": [{"@odata.id": f"{SYSTEMS}/{name}"} for name in ("HGX", "1")]}
    cases = [
        ((500, echo, {}), "the BMC answered 500: \\x1b[2J<secret> <secret>"),
        ((200, b"<html>", {}), "the BMC's answer is not Redfish"),
        ((200, b" " * 2**21, {}), "the BMC's answer is larger than 1 MiB"),
        ((200, {"Members": 7}, {}), "the BMC lists no system"),
        ((200, two, {}), "the BMC's systems are HGX, 1"),
        ((302, {}, {"Location": SYSTEMS}), "the BMC redirects without end"),
    ]
    started = servers(len(cases))
    for server, (reply, _) in zip(started, cases, strict=True):
        server.replies[f"GET {SYSTEMS}"] = reply
    assert list(causes(admin, "power", "status", "@all").values()) == [cause for _, cause in cases]
    admin.describe({"n5": {**started[4].bmc, "system": "1"}})
    assert admin.run("power", "status", "n5").stdout == "n5: off\n"


@pytest.mark.parametrize("refused", [f"POST {RESET}", f"GET {SYSTEMS}"])
def test_a_change_that_a_busy_bmc_never_took_is_asked_for_again(admin, servers, refused):
    (server,) = servers(1)
    server.power, answer, seen = "On", server.answer, []

    def busy_once(method, path, headers, body):
        seen.append(f"{method} {path}")
        if seen[-1] == refused and seen.count(refused) == 2:
            return 503, {}, {}
        return answer(method, path, headers, body)

    server.answer = busy_once
    assert admin.run("power", "cycle", "n1", "--wait", "2").stdout == "n1: cycled, on\n"
    assert server.resets == [("ForceOff", "On"), ("On", "Off")]


def test_the_timeout_covers_a_whole_answer_that_trickles_in(admin, servers):
    (server,) = servers(1)
    server.pause = 0.1
    assert causes(admin, "power", "status", "n1", "--timeout", "1") == {"n1": "the BMC did not answer in 1 s"}


def test_a_redirected_change_is_not_sent_again(admin, servers):
    done, moved, router = started = servers(3)
    admin.describe({"n1": done.bmc, "n2": moved.bmc, "n3": router.bmc}, nodes={"n3": {"groups": ["boot"]}})
    for server, status in zip(started, (302, 307, 302), strict=True):
        server.replies[f"POST {RESET}"] = (status, {}, {"Location": f"{RESET}/"})
        server.lag = 2
    redirected = "the BMC redirected the request, which was not sent again"
    assert (causes(admin, "power", "on", "n[1-2]"), done.power) == ({"n2": redirected}, "On")
    router.power = "On"
    assert causes(admin, "power", "cycle", "n3", "--force") == {
        "n3": f"{redirected}, but the node may have restarted"
    }
    assert [len(server.resets) for server in started] == [1, 1, 1]
