"""The little of DHCP that dnsmasq leaves to us (RFC 2131, 2132 and 4578)."""

from __future__ import annotations

import socket
import struct
from typing import NamedTuple

SERVER_PORT, CLIENT_PORT = 67, 68
_ETHERNET_REQUEST = bytes([1, 1, 6])
_COOKIE = bytes([99, 130, 83, 99])
_MAC_AT, _COOKIE_AT, _OPTIONS_AT = 28, 236, 240
_PAD, _TYPE, _SERVER, _VENDOR_CLASS, _USER_CLASS, _ARCHITECTURE, _END = 0, 53, 54, 60, 77, 93, 255
_DISCOVER, _REQUEST, _RELEASE = b"\x01", b"\x03", b"\x07"
_FIRMWARE = {
    0: "bios",
    7: "uefi-x86_64",
    9: "uefi-x86_64",
    11: "uefi-aarch64",
    16: "http-x86_64",
    19: "http-aarch64",
}
OTHER_FIRMWARE = "other"


class BootRequest(NamedTuple):
    mac: str
    firmware: str
    is_ipxe: bool


def parse_boot_request(packet: bytes) -> BootRequest | None:
    """None unless a machine asks what to boot. A BMC or a running system asks only for an address."""
    if not packet.startswith(_ETHERNET_REQUEST) or packet[_COOKIE_AT:_OPTIONS_AT] != _COOKIE:
        return None
    options = _options(packet)
    is_ipxe = b"iPXE" in options.get(_USER_CLASS, b"")
    boots = is_ipxe or options.get(_VENDOR_CLASS, b"").startswith((b"PXEClient", b"HTTPClient"))
    mac = packet[_MAC_AT : _MAC_AT + 6]
    if not boots or options.get(_TYPE) not in (_DISCOVER, _REQUEST) or mac[0] & 1 or not any(mac):
        return None
    architecture = int.from_bytes(options.get(_ARCHITECTURE, b"")[:2], "big")
    return BootRequest(mac.hex(":"), _FIRMWARE.get(architecture, OTHER_FIRMWARE), is_ipxe)


def _options(packet: bytes) -> dict[int, bytes]:
    options: dict[int, bytes] = {}
    at = _OPTIONS_AT
    while at + 1 < len(packet) and packet[at] != _END:
        if packet[at] == _PAD:
            at += 1
        else:
            end = at + 2 + packet[at + 1]
            options.setdefault(packet[at], packet[at + 2 : end])
            at = end
    return options


def mac_bytes(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


def release(mac: str, address: str, server: str) -> bytes:
    """What that machine would send to give its lease up."""
    head = struct.pack("3s9x4s12x6s202x", _ETHERNET_REQUEST, socket.inet_aton(address), mac_bytes(mac))
    options = bytes([_TYPE, 1]) + _RELEASE + bytes([_SERVER, 4]) + socket.inet_aton(server) + bytes([_END])
    return head + _COOKIE + options
