"""All that reaches past asyncssh's public interface. Each name used here is the same from 2.10 to 2.26."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from asyncssh.packet import SSHPacketLogger

_MSG_IGNORE = 2


def stop_describing_packets() -> None:
    """asyncssh words a log line for each packet, even with logging off."""
    for method in ("log_sent_packet", "log_received_packet"):
        setattr(SSHPacketLogger, method, lambda *arguments, **options: None)


async def ping(connection: Any) -> None:
    await connection._make_global_request(b"keepalive@openssh.com")


def on_any_data(connection: Any, notice: Callable[[], None]) -> None:
    deliver = connection.data_received

    def notice_and_deliver(*data: Any) -> None:
        notice()
        deliver(*data)

    connection.data_received = notice_and_deliver


def drop_padding_packets(connection: Any) -> None:
    """asyncssh sends an empty packet before each real one, which protects only CBC ciphers."""
    if "cbc" in connection.get_extra_info("send_cipher"):
        return
    name = "_send_packet" if hasattr(connection, "_send_packet") else "send_packet"
    send = getattr(connection, name)

    def send_unless_padding(kind: int, *arguments: Any, **options: Any) -> None:
        if kind != _MSG_IGNORE:
            send(kind, *arguments, **options)

    setattr(connection, name, send_unless_padding)


@contextlib.contextmanager
def corked(connection: Any) -> Iterator[None]:
    """Packets made in this block share one system call."""
    packets: list[bytes] = []
    connection._send = packets.append
    try:
        yield
    finally:
        del connection._send
        if packets:
            connection._send(b"".join(packets))
