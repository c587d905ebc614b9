#!/usr/bin/python3 -IS
"""Usage: ask-facts PART UID   Prints the answer of submit-facts, ending in `done`, or else why not."""

import _socket  # `socket` takes as long to import as Python to start, and slurmctld is waiting
import sys

SOCKET = "/run/submit-facts/socket"
SECONDS = 1


def main(part: str, uid: str) -> bytes:
    answer = b""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.settimeout(SECONDS)
    try:
        connection.connect(SOCKET)
        connection.sendall(f"{part} {uid}".encode())
        while chunk := connection.recv(1 << 16):
            answer += chunk
    except _socket.timeout:
        return b"late"
    except OSError as error:
        return f"{SOCKET}: {error.strerror}".encode()
    return answer


if __name__ == "__main__":
    sys.stdout.buffer.write(main(*sys.argv[1:]))
