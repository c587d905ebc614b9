"""A node's serial console, over IPMI's Serial over LAN."""

from __future__ import annotations

import os
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pyghmi.exceptions import IpmiException
from pyghmi.ipmi.console import Console

from clustertool.metal.bmc import BmcError, Endpoint

LEAVE = b"\x1d"  # Ctrl-]
POLL_SECONDS = 0.02  # pyghmi cannot wait on the keyboard and the BMC together
KEYS_AT_ONCE = 32  # pyghmi overfills a packet by its header's length, so stay well below any BMC's limit
_STDIN = 0


class SerialConsole:
    def __init__(self, endpoint: Endpoint, force: bool) -> None:
        self._endpoint = endpoint
        self._force = force
        self._error = ""
        self._leaving = False

    def attach(self, connected: Callable[[], None]) -> None:
        """Returns when the user leaves, and raises if the BMC ends it."""
        address, port = self._endpoint.address
        user = (self._endpoint.settings.user or "").encode()
        link = Console(address, user, self._endpoint.password, self._receive, port, self._force)
        session = link.ipmi_session
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._leave)
        try:
            self._await_activation(link)
            with _raw_keyboard():
                connected()
                self._relay(link)
        except IpmiException as error:
            self._error = self._error or str(error)
        finally:
            # A BMC has one console, which would stay taken.
            link.close()
            if session:
                session.sol_handler = None  # or logging out would end a console that another has taken over
                with suppress(IpmiException):
                    session.logout(False)
        if "another client" in self._error:
            raise BmcError("someone else has this console", "--force takes it over")
        if self._error:
            raise BmcError(f"the BMC ended the console: {self._error}")

    def _await_activation(self, link: Console) -> None:
        deadline = time.monotonic() + self._endpoint.timeout
        while not link.connected:
            if self._error:
                raise IpmiException(self._error)
            if time.monotonic() > deadline:
                raise BmcError(f"the BMC did not open the console in {self._endpoint.timeout:g} s")
            link.wait_for_rsp(POLL_SECONDS)

    def _relay(self, link: Console) -> None:
        inputs, is_terminal = [_STDIN], os.isatty(_STDIN)
        while not (self._error or self._leaving):
            has_keys = bool(select.select(inputs, [], [], 0)[0])
            if has_keys:
                typed = os.read(_STDIN, KEYS_AT_ONCE)
                keys, leave, _ = typed.partition(LEAVE)
                if keys:
                    link.send_data(keys)
                if leave or (is_terminal and not typed):
                    return
                if not typed:  # With no more input we go on listening, as for a log.
                    inputs = []
            link.wait_for_rsp(0 if has_keys else POLL_SECONDS)

    def _receive(self, data: bytes | dict[str, str]) -> None:
        if isinstance(data, dict):
            self._error = self._error or data.get("error", "")
            return
        try:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except OSError:  # pyghmi would swallow it, and we would hold the console with nobody reading.
            self._leave()

    def _leave(self, *_: object) -> None:
        self._leaving = True


@contextmanager
def _raw_keyboard() -> Iterator[None]:
    if not os.isatty(_STDIN):
        yield
        return
    before = termios.tcgetattr(_STDIN)
    tty.setraw(_STDIN, termios.TCSADRAIN)
    try:
        yield
    finally:
        with suppress(termios.error):  # The terminal may have hung up.
            termios.tcsetattr(_STDIN, termios.TCSADRAIN, before)
