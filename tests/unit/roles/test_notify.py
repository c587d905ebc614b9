"""The notifier's queue, against the lab's recorder on loopback."""

import json
import runpy
import socketserver
import threading
from http.server import HTTPServer

import pytest

from clustertool.resources import ROLES


class RoundOverError(Exception):
    pass


def program(path, **replacements):
    names = runpy.run_path(str(ROLES / path))
    scope = next(
        each for each in names.values() if getattr(each, "__module__", "") == "<run_path>"
    ).__globals__
    scope.update(names, **replacements)
    return scope


@pytest.fixture
def rig(tmp_path, monkeypatch):
    recorder = program("notify_stand_in/files/stand_in.py", RECORD=tmp_path / "record")
    notifier = program("notify/files/notify.py", SPOOL=tmp_path / "spool", SPOOL_IN_MEMORY=tmp_path / "run")
    relay = socketserver.TCPServer(("127.0.0.1", 0), recorder["Relay"])
    web = HTTPServer(("127.0.0.1", 0), recorder["Webhook"])
    for server in (relay, web):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "*")
    mail = {
        "to": ["a@example.org"],
        "sender": "a@example.org",
        "relay": "127.0.0.1",
        "port": relay.server_address[1],
    }

    def end_round(_):
        raise RoundOverError

    def deliver(tls=False, url=f"http://127.0.0.1:{web.server_port}/"):
        (tmp_path / "record").write_text("")
        with monkeypatch.context() as patch, pytest.raises(RoundOverError):
            patch.setattr("time.sleep", end_round)
            notifier["deliver"](
                {"cluster": "demo", "channels": {"mail": mail | {"tls": tls}, "webhook": {"url": url}}}
            )
        return [json.loads(line) for line in (tmp_path / "record").read_text().splitlines()]

    yield lambda text: notifier["queue"](text, ["mail", "webhook"]), deliver
    for server in (relay, web):
        server.shutdown()
        server.server_close()


def test_notices_go_together_and_cannot_add_headers(rig):
    queue, deliver = rig
    queue("first\nBcc: b@example.org")
    queue("zweite \N{SNOWMAN}")
    mail, webhook = deliver()
    assert mail["subject"] == "[demo] first Bcc: b@example.org (and 1 more)"
    assert "\N{SNOWMAN}" in mail["text"]
    assert webhook["notices"] == ["first\nBcc: b@example.org", "zweite \N{SNOWMAN}"]
    assert deliver() == []


def test_a_relay_without_tls_gets_nothing_and_the_mail_is_kept(rig):
    queue, deliver = rig
    queue("trouble")
    assert [each["by"] for each in deliver(tls=True)] == ["webhook"]
    assert [each["by"] for each in deliver()] == ["mail"]


def test_a_bad_webhook_address_is_not_logged(rig, capsys):
    queue, deliver = rig
    queue("trouble")
    deliver(url="token-with-no-scheme")
    logged = capsys.readouterr().out
    assert "webhook failed" in logged
    assert "token-with" not in logged


def test_a_notice_gets_out_when_the_disk_takes_no_file(rig, tmp_path):
    queue, deliver = rig
    (tmp_path / "spool").touch()
    queue("trouble")
    assert [each["by"] for each in deliver()] == ["mail", "webhook"]
