"""The only program that a user's session runs on a broker: it stands in for every login shell there.

It hands its streams and its command to the broker, and exits as told. Every login pays for its imports.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import select
import sys

SOCKET = "/broker"
RESIZED = b"w"
FAILED = 255


def main() -> int:
    command = sys.argv[2] if sys.argv[1:2] == ["-c"] else ""
    fields = [command.encode(sys.getfilesystemencoding(), "surrogateescape")]
    fields += [b"=".join(variable) for variable in posix.environ.items()]
    request = b"\0".join(fields)
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
    broker = _socket.socket(_socket.AF_UNIX)
    broker.connect(SOCKET)
    length = len(request).to_bytes(4, "big")
    broker.sendmsg([length], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    broker.sendall(request)
    posix.close(0)
    posix.close(1)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    _signal.signal(_signal.SIGWINCH, lambda *_: broker.send(RESIZED))
    events = select.poll()
    events.register(broker, select.POLLIN)
    events.register(2, 0)  # Without a terminal, only a broken stderr tells that the user is gone.
    status = broker.recv(1) if broker.fileno() in dict(events.poll()) else b""
    return status[0] if status else FAILED


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        print(f"The broker does not answer ({error.strerror}); try again.", file=sys.stderr)
        sys.exit(FAILED)
