"""What the controller asks of the boot node. None of it needs the daemon to run."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from clustertool.node.boot import image_store, ledger, table
from clustertool.node.failure import Failure


@contextmanager
def _ledger() -> Iterator[ledger.Ledger]:
    try:
        with closing(ledger.Ledger()) as opened:
            yield opened
    except sqlite3.Error as error:
        raise Failure(f"{ledger.PATH}: {error}") from None


def read(references: list[str]) -> dict[str, Any]:
    """The records, what these and the assigned images stand for, and each deployed node's MAC."""
    with _ledger() as book:
        records = book.records()
    assigned = {record.assigned for record in records.values() if record.assigned}
    return {
        "now": time.time(),
        "records": {name: list(record) for name, record in records.items()},
        "images": {reference: image_store.resolve(reference) for reference in {*references, *assigned}},
        "macs": {name: mac for name, mac, *_ in table.read_rows(table.NODES)},
    }


def claims() -> dict[str, list[str | None]]:
    """By node: its image as deployed, the assigned one, and the one that it runs."""
    with _ledger() as book:
        records = book.records()
    deployed = {name: image for name, _, _, _, _, image, *_ in table.read_rows(table.NODES)}
    known = ((name, records.get(name, ledger.Record())) for name in {*deployed, *records})
    return {name: [deployed.get(name), record.assigned, record.running] for name, record in known}


def assign(names: list[str], reference: str | None) -> None:
    if reference is not None and not image_store.resolve(reference):
        raise Failure(f"there is no image {reference}")
    with _ledger() as book:
        book.order({name: {"assigned": reference} for name in names})


def arm(macs: dict[str, str | None], how: str | None) -> None:
    with _ledger() as book:
        book.order({name: {"armed": how, "armed_mac": mac} for name, mac in macs.items()})


def strangers() -> dict[str, Any]:
    with _ledger() as book:
        return {"now": time.time(), "strangers": book.strangers(), "serves": bool(table.read_networks())}


def forget_strangers() -> None:
    with _ledger() as book:
        book.forget_strangers()
