"""Decides what each node is told, and records how far it has come."""

from __future__ import annotations

import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from clustertool.node.boot import dhcp, image_store, scripts, table
from clustertool.node.boot.ledger import Ledger
from clustertool.node.boot.table import Client
from clustertool.node.failure import Failure

_IN_FIRMWARE = ("dhcp", "loader", "script")
_BEFORE_IDENTITY = (None, *_IN_FIRMWARE, "image")
_REPORTED = ("image", "identity", "installing", "installed", "ready", "failed")
_LONGEST_DETAIL = 500


class Desk:
    def __init__(self, ledger: Ledger) -> None:
        self.networks = table.read_networks()
        self._ledger = ledger
        self._table = table.Table()
        self.follow_table()

    def follow_table(self) -> table.Table:
        """A node that leaves takes its orders with it, and a machine that joins is a stranger no more."""
        if self._table.refresh():
            with _unless_the_disk_fails("that the nodes have changed"):
                # By the ledger, since the table may have changed while we were not running.
                clients, records = self._table.by_name, self._ledger.records()
                self._ledger.forget(records.keys() - clients.keys(), self._table.by_mac)
                armed = (clients[name] for name in records.keys() & clients.keys() if records[name].armed)
                self._ledger.order({each.name: {"armed": None} for each in armed if each.boot != "disk"})
        return self._table

    def client_at(self, address: str) -> Client | None:
        """No machine is yet a node that has no MAC, whatever address it takes."""
        client = self.follow_table().by_address.get(address)
        return client if client and client.mac else None

    def hear(self, request: dhcp.BootRequest, networks: list[str]) -> bool:
        """Whether the machine is one that dnsmasq answers."""
        client = self.follow_table().by_mac.get(request.mac)
        if not client:
            with _unless_the_disk_fails(request.mac):
                self._ledger.note_stranger(request.mac, networks, request.firmware)
            return False
        if client.network not in networks:
            self._note(client, "dhcp", f"not answered: it asks on {networks[0]}, not on {client.network}")
            return False
        if request.is_ipxe:
            self._note(client, "loader", request.firmware)
        elif request.firmware == dhcp.OTHER_FIRMWARE:
            self._note(client, "dhcp", "there is no loader for its firmware")
        else:
            self._note(client, "dhcp", request.firmware)
        return True

    def script(self, client: Client) -> str:
        record = self._ledger.record(client.name)
        network = self.networks[client.network]
        reference = record.assigned or client.image
        if client.boot == "disk" and not record.arming_of(client.mac):
            script, detail = scripts.TO_DISK, "sent to its disk"
        elif image := image_store.resolve(reference):
            mode = "install" if client.boot == "disk" else client.boot
            script, detail = scripts.booting(client, network, image, mode), f"sent {image} ({mode})"
        else:
            detail = f"the image {reference} is not built"
            script = scripts.waiting(network, detail)
        # Any user of a running node can fetch its script, which must not count as a boot.
        if record.stage in _IN_FIRMWARE and (record.stage, record.detail) != ("script", detail):
            self._note(client, "script", detail)
        return script

    def identity_sent(self, client: Client) -> None:
        record = self._ledger.record(client.name)
        if record.stage in _BEFORE_IDENTITY:
            self._note(client, "identity", "", record.running)

    def identity_lacking(self, client: Client, cause: str) -> None:
        record = self._ledger.record(client.name)
        if record.stage in _BEFORE_IDENTITY and record.detail != _one_line(cause):
            self._note(client, "image", _one_line(cause), record.running)

    def answer(self, client: Client, request: dict[str, Any]) -> dict[str, Any]:
        """For all that the private channel is asked but `identity`."""
        ask, image, stage = request.get("ask"), request.get("image"), request.get("stage")
        if image is not None and not (isinstance(image, str) and re.fullmatch("[0-9a-f]{12}", image)):
            raise Failure("image is not an image's ID")
        detail = _one_line(str(request.get("detail") or ""))
        record = self._ledger.record(client.name)
        if ask == "install":
            return {"armed": record.arming_of(client.mac) if client.boot == "disk" else None}
        if ask == "installed":
            self._ledger.order({client.name: {"armed": None, "installed": image or record.installed}})
            self._note(client, "installed" if image else "failed", detail, record.running)
        elif ask == "stage" and stage in _REPORTED:
            self._note(client, stage, detail, image or record.running)
        else:
            raise Failure("no such ask or stage")
        return {}

    def _note(self, client: Client, stage: str, detail: str, running: str | None = None) -> None:
        with _unless_the_disk_fails(f"that {client.name} is at {stage}"):
            self._ledger.note(client.name, stage, detail, running)


@contextmanager
def _unless_the_disk_fails(what: str) -> Iterator[None]:
    """A full disk on the boot node must not keep nodes from booting."""
    try:
        yield
    except sqlite3.Error as error:
        print(f"cannot record {what}: {error}", file=sys.stderr)


def _one_line(text: str) -> str:
    """It ends up on the admin's terminal."""
    shown = "".join(character if character.isprintable() else " " for character in text[:_LONGEST_DETAIL])
    return " ".join(shown.split())
