"""The boot node's daemon: nodes' scripts for nginx, the private channel, and an ear on DHCP.

Usage: python3 -m clustertool.node.boot.daemon GROUP, where nginx's workers run in GROUP.
"""

from __future__ import annotations

import asyncio
import os
import shutil
import socket
import sys
from contextlib import suppress
from functools import partial

from clustertool.node.boot import channel
from clustertool.node.boot.desk import Desk
from clustertool.node.boot.ledger import Ledger
from clustertool.node.boot.watcher import Watcher

SCRIPT_SOCKET = "/run/clustertool-boot/scripts"
_BACKLOG = 4096


async def _serve_script(
    desk: Desk, watcher: Watcher, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """nginx, the only client, asks `GET /ADDRESS`."""
    try:
        with suppress(OSError, asyncio.IncompleteReadError):
            address = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().lstrip("/")
            watcher.read(_BACKLOG)  # The node's own DHCP request comes first, however busy we are.
            client = desk.client_at(address)
            status, text = ("200 OK", desk.script(client)) if client else ("404 Not Found", "No such node.\n")
            head = f"HTTP/1.0 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(text)}\r\n\r\n"
            writer.write((head + text).encode("ascii"))
    finally:
        writer.close()


async def _follow_table(desk: Desk) -> None:
    """Each request does this too, but a quiet cluster makes none."""
    while True:
        await asyncio.sleep(1)
        desk.follow_table()


def _tell_systemd_we_are_ready() -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", "\0" + path[1:] if path.startswith("@") else path)


async def main(web_group: str) -> None:
    desk = Desk(Ledger())
    watcher = Watcher(desk)
    asyncio.get_running_loop().add_reader(watcher.socket, watcher.read)
    serve = channel.Channel(desk).serve
    servers = [
        await asyncio.start_server(
            serve, sock=channel.listener(network.server), backlog=_BACKLOG, limit=channel.LONGEST_REQUEST
        )
        for network in desk.networks.values()
    ]
    scripts = partial(_serve_script, desk, watcher)
    servers.append(await asyncio.start_unix_server(scripts, SCRIPT_SOCKET, backlog=_BACKLOG))
    shutil.chown(SCRIPT_SOCKET, group=web_group)
    os.chmod(SCRIPT_SOCKET, 0o660)
    _tell_systemd_we_are_ready()
    await asyncio.gather(_follow_table(desk), *(server.serve_forever() for server in servers))


if __name__ == "__main__":
    os.umask(0o077)
    asyncio.run(main(sys.argv[1]))
