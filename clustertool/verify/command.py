"""A command that is running on a node."""

from __future__ import annotations

import contextlib
import select
import time

import paramiko

from clustertool.verify.login import Stream

_CHUNK = 1 << 16


class CommandTimeoutError(TimeoutError):
    pass


def is_readable(stream: Stream, seconds: float) -> bool:
    poll = select.poll()
    poll.register(stream, select.POLLIN)
    return bool(poll.poll(max(seconds, 0) * 1000))


class Command:
    """Its stdin stays open until `finish` or `close`, or until this process dies."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self.stdout = bytearray()
        self.stderr = bytearray()

    @property
    def errors(self) -> str:
        return self.stderr.decode(errors="replace").strip()

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # If it has ended, its status says more.
            self._channel.sendall(data)

    def answer(self, word: str, timeout: float) -> list[str] | None:
        """The rest of the next line that starts with `word` (start-up files may talk); None at the end."""
        deadline = time.monotonic() + timeout
        while True:
            while (end := self.stdout.find(b"\n")) >= 0:
                words = self.stdout[:end].decode(errors="replace").split()
                del self.stdout[: end + 1]
                if words[:1] == [word]:
                    return words[1:]
            if not self._read(deadline, timeout):
                return None

    def finish(self, timeout: float) -> int:
        """The exit status; -1 if there is none, as after a signal or a lost connection."""
        deadline = time.monotonic() + timeout
        with contextlib.suppress(OSError, EOFError):
            self._channel.shutdown_write()
        while self._read(deadline, timeout):
            pass
        if not self._channel.status_event.wait(max(deadline - time.monotonic(), 0)):
            raise CommandTimeoutError(f"no exit status within {timeout:g} s")
        return self._channel.exit_status

    def close(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            self._channel.close()

    def _read(self, deadline: float, timeout: float) -> bool:
        """False once all output has been read."""
        channel = self._channel
        while time.monotonic() < deadline:
            ended = channel.eof_received or channel.closed
            if channel.recv_stderr_ready():
                self.stderr += channel.recv_stderr(_CHUNK)
            elif channel.recv_ready():
                self.stdout += channel.recv(_CHUNK)
                return True
            elif ended:
                return False
            else:  # One pipe signals both streams, and paramiko can lose a signal between them.
                is_readable(channel, min(deadline - time.monotonic(), 0.2))
        raise CommandTimeoutError(f"no result within {timeout:g} s")
