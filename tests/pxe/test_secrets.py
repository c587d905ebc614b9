"""Only root on a node gets that node's identity, or speaks for it."""

import json

import pytest

from clustertool.node.netboot.client import Client, Refusal
from tests.support.firmware import ipxe, tftp
from tests.support.pxe import SERVER, address_of, entry, get, mac_of, send_to_channel

IDENTITY = {"ask": "identity"}


def name_in(reply):
    head, about, _ = reply.split(b"\n", 2)
    assert json.loads(head)["size"] == len(reply) - len(head) - 1
    return json.loads(about)["name"]


def test_a_node_gets_its_own_identity_whatever_it_asks_for(boot):
    assert name_in(send_to_channel(address_of(1), IDENTITY)) == "n1"
    assert name_in(send_to_channel(address_of(2), {**IDENTITY, "name": "n1", "node": "n1"})) == "n2"


def test_an_ordinary_user_gets_nothing_and_changes_nothing(boot):
    boot.call("arm", ["fat"], "wipe")
    before = boot.state("fat")
    for request in (IDENTITY, {"ask": "installed"}, {"ask": "stage", "stage": "failed"}):
        assert send_to_channel(address_of(12), request, port=0) == b""
    assert send_to_channel(address_of(12), IDENTITY, port=1024) == b""
    assert boot.state("fat")._replace(age=None) == before._replace(age=None)


def test_what_was_forwarded_is_not_heard(boot):
    with pytest.raises(TimeoutError):
        send_to_channel(address_of(1), IDENTITY, port=701, ttl=254, seconds=1)


def test_only_a_node_that_we_boot_and_know_by_its_mac_is_heard(boot):
    boot.describe({**boot.nodes, "unseen": entry(30)})
    boot.deploy()
    for number in (13, 30, 99):
        assert send_to_channel(address_of(number), IDENTITY) == b""
        assert get(address_of(number), "/script")[0] == 404


def test_the_identities_are_neither_served_nor_readable(boot):
    store = "/var/lib/clustertool/boot/identities.db"
    assert boot.path(store).exists()
    for path in (store, f"../../..{store}"):
        assert tftp(address_of(1), path) is None
    boot.path("/srv/clustertool/other").write_text("not for nodes")
    for path in (store, f"/images/../../..{store}", "/other", "/images/", "/"):
        assert get(address_of(1), path)[0] in (400, 403, 404)
    as_user = "setpriv --reuid=alice --regid=alice --clear-groups"
    assert "Permission denied" in boot.run(f"{as_user} cat {store}", check=False).stderr


@pytest.mark.parametrize(
    "request_",
    [
        b"GET / HTTP/1.0\r\n",
        b"[]\n",
        b"\xff\n",
        b"[" * 10_000 + b"\n",
        {"ask": "stage", "stage": ["ready"]},
        {"ask": "stage", "stage": "dhcp"},
        {"ask": "installed", "image": "../x"},
    ],
    ids=lambda request: repr(request)[:30],
)
def test_a_bad_request_is_told_so(boot, request_):
    assert json.loads(send_to_channel(address_of(1), request_))["error"]


def test_status_tells_why_a_node_has_no_identity(boot, cable):
    boot.path("/var/lib/clustertool/boot/identities.db").unlink()
    cable.lease(mac_of(1), ipxe())
    get(address_of(1), "/script")
    with pytest.raises(Refusal, match="no deploy has published"):
        Client(SERVER, address_of(1), None).ask("identity")
    assert "no deploy has published" in boot.state("n1").detail
