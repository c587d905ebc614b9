"""The per-user process that holds the SSH connections. Clients start it; it ends when idle."""

from __future__ import annotations

import asyncio
import contextlib
import ctypes.util
import fcntl
import gc
import importlib
import marshal
import os
import resource
import select
import socket
import struct
import sys
import time
import traceback
from typing import TYPE_CHECKING, Any

from clustertool.errors import ClustertoolError
from clustertool.fanout import wire

if TYPE_CHECKING:
    from clustertool.fanout.pool import Pool

IDLE_SECONDS = 600


class Client(asyncio.Protocol):
    """One request. Its first message names the handler, which is cancelled if the client goes away."""

    def __init__(self, holder: Holder) -> None:
        self.pool = holder.pool
        self.environment: dict[str, str] = {}
        self.messages: asyncio.Queue[Any] = asyncio.Queue()
        self.writable = asyncio.Event()
        self._holder = holder
        self._buffer = bytearray()
        self._unsent: list[bytes] = []
        self._unsent_size = 0
        self._cancelled = False
        self._task: asyncio.Task[None] | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self.writable.set()
        self._holder.clients.add(self)
        credentials = transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        if struct.unpack("3I", credentials)[1] != os.geteuid():
            transport.abort()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= (end := wire.HEADER + int.from_bytes(self._buffer[: wire.HEADER], "big")):
            message = marshal.loads(self._buffer[wire.HEADER : end])
            del self._buffer[:end]
            if self._task:
                self.messages.put_nowait(message)
            else:
                handler, request, self.environment = message
                self._task = asyncio.create_task(self._serve(handler, request))

    def eof_received(self) -> bool:
        self._cancel()
        return self._task is not None  # Left open, so that the client can wait for the clean-up.

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel()
        self.writable.set()
        self._holder.clients.discard(self)
        self._holder.last_used = time.monotonic()

    def _cancel(self) -> None:
        if self._task and not self._cancelled:
            self._cancelled = True
            self._task.cancel()

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def send(self, *message: object) -> None:
        """Small messages of one turn of the loop share a write."""
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(wire.encode(message))
        self._unsent_size += len(self._unsent[-1])
        if self._unsent_size > 1 << 16:
            self._flush()

    def _flush(self) -> None:
        if self._unsent and not self._transport.is_closing():
            self._transport.write(b"".join(self._unsent))
        self._unsent, self._unsent_size = [], 0

    async def _serve(self, handler: str, request: Any) -> None:
        if handler == "stop":
            self._holder.stop()
        try:
            module, function = handler.split(":")
            self.send("done", await getattr(importlib.import_module(module), function)(self, request))
        except ClustertoolError as error:
            self.send("error", error.message, error.hint)
        except OSError as error:
            self.send(
                "error",
                f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error),
                "",
            )
        except Exception as error:
            traceback.print_exc()
            self.send("error", f"internal error: {error!r}", f"see {wire.runtime_directory()}/holder.log")
        finally:
            self._flush()
            self._transport.close()


class Holder:
    def __init__(self, path: str, listener: socket.socket, pool: Pool) -> None:
        self.pool = pool
        self.clients: set[Client] = set()
        self.last_used = time.monotonic()
        self._path = path
        self._listener = listener
        self._inode = os.stat(path).st_ino

    async def serve(self) -> None:
        await asyncio.get_running_loop().create_unix_server(
            lambda: Client(self), sock=self._listener, backlog=1024
        )
        idle_seconds = float(os.environ.get("CLUSTERTOOL_IDLE_SECONDS") or IDLE_SECONDS)
        while True:
            await asyncio.sleep(1)
            self.pool.tend(idle_seconds)
            if self.clients or self.pool.busy() or select.select([self._listener], [], [], 0)[0]:
                continue
            if time.monotonic() - self.last_used > idle_seconds or not self._is_findable():
                self.stop()

    def _is_findable(self) -> bool:
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            fcntl.flock(os.open(os.path.dirname(self._path), os.O_RDONLY), fcntl.LOCK_EX)
            if self._is_findable():
                os.unlink(self._path)
        os._exit(0)  # Proxy commands and everything on the nodes end when their pipes close.


def _find_library_quickly(name: str) -> str | None:
    with contextlib.suppress(OSError):
        return ctypes.CDLL(f"lib{name}.so")._name
    return None


def _keep_freed_memory() -> None:
    """glibc would map and unmap a buffer for every read from a socket."""
    trim_threshold, mmap_threshold = -1, -3
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 8 << 20)


def main(path: str) -> None:
    """Serves the listening socket on stdin."""
    os.closerange(3, 1 << 16)  # What the client inherited, such as a lock, must not live on here.
    listener = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir("/")
    sys.stderr.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    # asyncssh looks for optional libraries by running ldconfig and the C compiler: a fifth of our start.
    ctypes.util.find_library = _find_library_quickly
    _keep_freed_memory()
    gc.disable()
    from clustertool.fanout.pool import Pool

    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    asyncio.run(Holder(path, listener, Pool()).serve())
