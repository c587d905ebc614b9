"""Does one piece of work on each of many hosts, so that no host's trouble reaches another."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, NamedTuple

from clustertool.fanout.channel import Failure, Unreachable
from clustertool.fanout.host import Host
from clustertool.fanout.link import Link
from clustertool.fanout.pool import Links


class Outcome(NamedTuple):
    status: int | None
    error: str = ""
    unreachable: bool = False


async def attempt(
    links: Links,
    host: Host,
    work: Callable[[Link], Awaitable[int]],
    connect_timeout: float,
    timeout: float | None = None,
) -> Outcome:
    try:
        with links.find(host) as link:
            await link.ready(connect_timeout)
            return Outcome(await asyncio.wait_for(work(link), timeout))
    except Failure as failure:
        return Outcome(None, str(failure), isinstance(failure, Unreachable))
    except asyncio.TimeoutError:
        return Outcome(None, f"timed out after {timeout:g} s")


async def together(jobs: Iterable[Coroutine[Any, Any, None]], limit: int | None = None) -> None:
    """Runs the jobs, `limit` at a time. If one raises or this is cancelled, all are cancelled and awaited."""
    waiting = iter(jobs)

    async def take_turns() -> None:
        for job in waiting:
            await job

    tasks = [asyncio.create_task(job) for job in ([take_turns() for _ in range(limit)] if limit else waiting)]
    if not tasks:
        return
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        for task in done:
            task.result()
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
