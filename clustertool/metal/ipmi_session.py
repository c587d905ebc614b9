"""An IPMI 2.0 session that belongs to one thread and gives up on time.

pyghmi's usual sessions share one event loop, unlocked, and choose their own timeouts. Its simple session
shares nothing but waits for ever, so this adds the resending and the deadline.
"""

from __future__ import annotations

import math
import select
import socket
import time

from pyghmi.ipmi.private.simplesession import Session

from clustertool.metal.bmc import BmcError, Endpoint

FIRST_RESEND_SECONDS = 1.0
_RMCP_HEADER = b"\x06\x00\xff\x07"
_SHORTEST_PACKET = 16


class TimedSession(Session):  # type: ignore[misc]
    def __init__(self, endpoint: Endpoint) -> None:
        self._patience = endpoint.timeout
        self._link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._start_clock()
        address, port = endpoint.address
        try:
            self._link.connect(endpoint.address)  # Only the BMC is heard, and a closed port shows at once.
            super().__init__(address, (endpoint.settings.user or "").encode(), endpoint.password, port)
        except BaseException:
            self._link.close()
            raise

    def ask(self, function: int, command: int, data: tuple[int, ...], resend: bool) -> tuple[int, bytes, str]:
        """The completion code, the data and the code's meaning."""
        self._start_clock(resend)
        reply = self.raw_command(function, command, data=data)
        return reply["code"], bytes(reply["data"]), reply.get("error", "")

    def close(self) -> None:
        """A BMC has only a few sessions, and keeps an abandoned one for a minute."""
        self.incommand, self.lastpayload = False, None
        try:
            self.logout(False)
        except OSError:
            pass
        finally:
            self._link.close()

    def _start_clock(self, resend: bool = True) -> None:
        self._deadline = time.monotonic() + self._patience
        self._interval = FIRST_RESEND_SECONDS if resend else math.inf

    # pyghmi calls the rest.

    def _assignsocket(self) -> socket.socket:
        return self._link

    def _get_session_challenge(self) -> None:
        raise BmcError("the BMC offers only IPMI 1.5, which is not encrypted", "enable IPMI 2.0 (lanplus)")

    def awaitresponse(self, retry: bool) -> None:
        while retry and self.lastresponse is None:
            self.wait_for_rsp()

    def wait_for_rsp(self) -> None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        poller = select.poll()  # select() fails on descriptors above 1023
        poller.register(self._link, select.POLLIN)
        if poller.poll(min(left, self._interval) * 1000):
            packet, sender = self._link.recvfrom(4096)
            if packet.startswith(_RMCP_HEADER) and len(packet) >= _SHORTEST_PACKET:
                self._handle_ipmi_packet(bytearray(packet), sender)
        elif self._interval < left:
            self._interval *= 1.5
            self.timeout = 0  # or pyghmi would give up before our deadline
            self._timedout()
