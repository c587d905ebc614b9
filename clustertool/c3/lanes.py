"""Threads that write to disk, so that the holder can go on decrypting meanwhile."""

from __future__ import annotations

import asyncio
import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

_BATCH_BYTES = 1 << 17
_MESSAGE_COST = 1 << 10
_THREADS = itertools.cycle([ThreadPoolExecutor(1) for _ in range(min(4, os.cpu_count() or 1))])
_backlog = threading.BoundedSemaphore(32)  # When the disk is this many batches behind, the holder waits.


class Lane:
    """Passes messages to `take` in order. A short conversation never leaves the calling thread."""

    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take = take
        self._thread = next(_THREADS)
        self._batch: list[bytes] = []
        self._size = 0
        self._last: Future[None] | None = None
        self._error: Exception | None = None

    def add(self, message: bytes) -> None:
        self._batch.append(message)
        self._size += len(message) + _MESSAGE_COST
        if self._size >= _BATCH_BYTES:
            _backlog.acquire()
            self._last = self._thread.submit(self._work, self._batch)
            self._last.add_done_callback(lambda _: _backlog.release())
            self._batch, self._size = [], 0

    def _work(self, batch: list[bytes]) -> None:
        try:
            for message in batch:
                self._take(message)
        except Exception as error:
            self._error = error

    async def finish(self, close: Callable[[], None]) -> None:
        def rest() -> None:
            self._work(self._batch)
            close()

        if self._last:
            await asyncio.shield(asyncio.wrap_future(self._thread.submit(rest)))
        else:
            rest()
        if self._error:
            raise self._error
