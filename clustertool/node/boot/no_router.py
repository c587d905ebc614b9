"""Tells iPXE that there is no IPv6 router to wait for, which would take it 13 seconds to conclude.

The answer is a router advertisement with no lifetime, prefix or flag (RFC 4861), in a frame for that one
machine. It configures nothing, nobody else hears it, and the boot node needs no IPv6 of its own.
"""

from __future__ import annotations

import socket
import struct

from clustertool.node.boot.dhcp import mac_bytes

_ETHERTYPE_IPV6 = 0x86DD
_ROUTER_ADVERTISEMENT = 134
_SOURCE = socket.inet_pton(socket.AF_INET6, "fe80::c1:7001")


def _advertisement(mac: bytes) -> bytes:
    # iPXE takes a unicast frame only for its own address, which it derives from the MAC (RFC 4291).
    target = _SOURCE[:8] + bytes([mac[0] ^ 2]) + mac[1:3] + b"\xff\xfe" + mac[3:]
    body = struct.Struct("!BxH12x")
    covered = _SOURCE + target + struct.pack("!II", body.size, socket.IPPROTO_ICMPV6)
    checksum = -int.from_bytes(covered + body.pack(_ROUTER_ADVERTISEMENT, 0), "big") % 0xFFFF
    header = struct.pack("!IHBB", 6 << 28, body.size, socket.IPPROTO_ICMPV6, 255) + _SOURCE + target
    return header + body.pack(_ROUTER_ADVERTISEMENT, checksum)


class NoRouter:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)  # Protocol 0 receives nothing.
        self._socket.setblocking(False)

    def tell(self, interface: str, mac: str) -> None:
        octets = mac_bytes(mac)
        self._socket.sendto(_advertisement(octets), (interface, _ETHERTYPE_IPV6, 0, 0, octets))
