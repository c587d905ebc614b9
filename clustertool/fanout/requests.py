"""The holder's side of each method of Fleet."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from clustertool.errors import ClustertoolError
from clustertool.fanout.channel import STDERR, STDOUT
from clustertool.fanout.command import Command
from clustertool.fanout.each import attempt, together
from clustertool.fanout.helper import Modules, helper_on
from clustertool.fanout.holder import Client
from clustertool.fanout.host import Host
from clustertool.fanout.link import Link, in_background
from clustertool.fanout.pool import Links

Request = dict[str, Any]


async def _on_each(client: Client, request: Request, work: Callable[[str, Link], Awaitable[int]]) -> None:
    links = Links(client.pool, client.environment, request.get("fresh", False))

    async def one(name: str, host: Host) -> None:
        outcome = await attempt(
            links, host, functools.partial(work, name), request["connect_timeout"], request.get("timeout")
        )
        client.send("result", name, *outcome)

    await together(one(name, Host.from_plain(host)) for name, host in request["hosts"].items())


async def connect(client: Client, request: Request) -> None:
    async def nothing(name: str, link: Link) -> int:
        return 0

    await asyncio.shield(in_background(_on_each(client, request, nothing)))


async def run(client: Client, request: Request) -> None:
    async def stdin() -> AsyncIterator[bytes]:
        yield request["stdin"]

    def work(name: str, link: Link) -> Awaitable[int]:
        sink = functools.partial(client.send, "output", name)
        command = Command(link, request["command"], sink, sudo=request["sudo"], room=client.writable)
        return command.run(stdin() if request["stdin"] else None)

    await _on_each(client, request, work)


async def call(client: Client, request: Request) -> None:
    modules = Modules(request["modules"])

    async def work(name: str, link: Link) -> int:
        async with helper_on(link, modules, request["sudo"]) as helper:
            reply = await helper.call(request["entry"], request["shared"], request["requests"][name])
            client.send("output", name, STDOUT, reply)
            if helper.stderr:
                client.send("output", name, STDERR, helper.stderr)
        return 0

    await _on_each(client, request, work)


async def hold(client: Client, request: Request) -> None:
    ((name, host),) = request["hosts"].items()
    output = {STDOUT: b"", STDERR: b""}
    released = asyncio.Event()

    def sink(stream: int, data: bytes) -> None:
        if b"\n" not in output[STDOUT]:
            output[stream] = (output[stream] + data)[: 1 << 20]
            if b"\n" in output[STDOUT]:
                client.send("line", output[STDOUT].partition(b"\n")[0])

    async def stdin() -> AsyncIterator[bytes]:
        await released.wait()
        yield b""

    def work(link: Link) -> Awaitable[int]:
        return Command(link, request["command"], sink, sudo=request["sudo"]).run(stdin())

    links = Links(client.pool, client.environment)
    holding = in_background(attempt(links, Host.from_plain(host), work, request["connect_timeout"]))
    try:
        outcome = await asyncio.shield(holding)
    except asyncio.CancelledError:
        released.set()
        await asyncio.wait([holding], timeout=request["connect_timeout"])
        holding.cancel()
        raise
    if b"\n" not in output[STDOUT]:
        said = output[STDERR].decode(errors="replace").strip()
        raise ClustertoolError(f"{name}: {outcome.error or said or f'exit status {outcome.status}'}")
