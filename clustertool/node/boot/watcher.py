"""Overhears the DHCP broadcasts that dnsmasq answers or ignores, to learn who is booting."""

from __future__ import annotations

import json
import socket
import subprocess
import sys
import time

from clustertool.node.boot import dhcp
from clustertool.node.boot.desk import Desk
from clustertool.node.boot.no_router import NoRouter

_IP_PKTINFO = 8
_SO_RCVBUFFORCE = 33
_BUFFER_BYTES = 16 << 20  # for a whole cluster that is switched on at once
_INTERFACE_SECONDS = 2


class Watcher:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._no_router = NoRouter()
        self._interfaces: dict[int, tuple[str, list[str]]] = {}
        self._interfaces_expire = 0.0
        # Every socket on the port gets a copy of a broadcast; bound so, this one takes nothing else.
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
        try:
            self.socket.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, _BUFFER_BYTES)
        except PermissionError:  # in a user namespace
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self.socket.setblocking(False)
        self.socket.bind(("255.255.255.255", dhcp.SERVER_PORT))

    def read(self, most: int = 256) -> None:
        for _ in range(most):
            try:
                packet, ancillary, _, (_, port) = self.socket.recvmsg(2048, socket.CMSG_SPACE(12))
            except BlockingIOError:
                return
            # Any user of a node may broadcast, but not from this port.
            if port == dhcp.CLIENT_PORT and (request := dhcp.parse_boot_request(packet)):
                self._heard(request, int.from_bytes(ancillary[0][2][:4], sys.byteorder))

    def _heard(self, request: dhcp.BootRequest, index: int) -> None:
        interface, networks = self._boot_interfaces().get(index, ("", []))
        if networks and self._desk.hear(request, networks) and request.is_ipxe:
            self._no_router.tell(interface, request.mac)

    def _boot_interfaces(self) -> dict[int, tuple[str, list[str]]]:
        """Name and networks by index. Addresses come late at boot, and may move to a bond."""
        if time.monotonic() > self._interfaces_expire:
            self._interfaces = {}
            for link in json.loads(subprocess.check_output(["ip", "-json", "-4", "address"])):
                addresses = {each["local"] for each in link["addr_info"]}
                networks = [each.name for each in self._desk.networks.values() if each.server in addresses]
                self._interfaces[link["ifindex"]] = (link["ifname"], networks)
            self._interfaces_expire = time.monotonic() + _INTERFACE_SECONDS
        return self._interfaces
