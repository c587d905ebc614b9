"""Runs commands for the applier."""

from __future__ import annotations

import os

from clustertool.node.failure import Failure

ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "SUDO_USER": os.environ.get("SUDO_USER", ""),
    "LC_ALL": "C.UTF-8",
}
OUTPUT_LIMIT = 1 << 20
LINES_SHOWN = 15
TIMED_OUT = 124
CHECK_SECONDS = 60


def run(argv: list[str], timeout: float | None = None, *, errors: bool = True) -> tuple[int, bytes]:
    """Returns the status and the output, which holds stderr too unless `errors` is false."""
    import subprocess  # Costs more than a whole observation that needs no command.

    # Not a pipe: a daemon that the command leaves behind would hold it open.
    with open(os.memfd_create("output"), "w+b") as output:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output if errors else subprocess.DEVNULL,
            env=ENVIRONMENT,
            cwd="/",
            umask=0o022,
            start_new_session=True,
        )
        if not _ends_within(process.pid, timeout):
            os.killpg(process.pid, 9)
            process.wait()
            return TIMED_OUT, f"no answer within {timeout} s".encode()
        status = process.wait()
        output.seek(0)
        return status, output.read(OUTPUT_LIMIT)


def _ends_within(pid: int, timeout: float | None) -> bool:
    """Popen.wait polls when it has a timeout, which would add up to 50 ms to each check."""
    if timeout is None:
        return True
    import select

    handle = os.pidfd_open(pid)
    try:
        return bool(select.select([handle], [], [], timeout)[0])
    finally:
        os.close(handle)


def check(command: str) -> tuple[int, bytes]:
    return run(shell(command), CHECK_SECONDS, errors=False)


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def lines(output: bytes) -> list[str]:
    return output.decode(errors="replace").strip().splitlines()


def require(argv: list[str], what: str) -> bytes:
    status, output = run(argv)
    if status:
        raise Failure("\n".join([f"{what} (status {status})", *lines(output)[-LINES_SHOWN:]]))
    return output
