"""Runs on a login node: tries all the "HOST PORT" lines of stdin at once, and prints those that fail."""

import asyncio
import os
import resource
import socket
import sys


async def attempt(host: str, port: str, address: str, timeout: float) -> None:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(address, int(port)), timeout)
        writer.close()
    except asyncio.TimeoutError:
        print("failed", host, port, "no answer")
    except OSError as error:
        print("failed", host, port, os.strerror(error.errno or 0).lower())


async def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    attempts = []
    for host, port in map(str.split, sys.stdin):
        try:
            attempts.append(attempt(host, port, socket.gethostbyname(host), float(sys.argv[1])))
        except OSError:
            print("failed", host, port, "the name does not resolve")
    await asyncio.gather(*attempts)


if __name__ == "__main__":
    asyncio.run(main())
