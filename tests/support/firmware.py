"""What a machine's firmware says on the wire: DHCP from 0.0.0.0, TFTP, and a DNS question."""

import os
import socket
import struct
import time
from typing import NamedTuple

from tests.support.pxe import BRIDGE, SERVER

DISCOVER, OFFER, REQUEST, ACK, NAK = 1, 2, 3, 5, 6
_SO_RCVBUFFORCE = 33


def pxe(architecture, vendor="PXEClient"):
    return {60: f"{vendor}:Arch:{architecture:05}:UNDI:003016".encode(), 93: architecture.to_bytes(2, "big")}


def ipxe(architecture=0):
    return {**pxe(architecture), 77: b"iPXE", 61: b"\x01client"}


class Reply(NamedTuple):
    transaction: bytes
    kind: int
    address: str
    next_server: str
    file: str
    options: dict


def request_packet(mac, kind, options, transaction=b"\0\0\0\1"):
    head = struct.pack(
        "!4B4s2xH16x16s192x", 1, 1, 6, 0, transaction, 0x8000, bytes.fromhex(mac.replace(":", ""))
    )
    options = {53: bytes([kind]), 55: bytes([1, 3, 6, 12, 60, 66, 67, 175]), **options}
    fields = b"".join(bytes([code, len(value)]) + value for code, value in options.items())
    return head + bytes([99, 130, 83, 99]) + fields + b"\xff"


def parse_reply(packet):
    options, rest = {}, packet[240:]
    while rest[0] != 255:
        options[rest[0]], rest = rest[2 : 2 + rest[1]], rest[2 + rest[1] :]
    file = options.get(67, packet[108:236]).rstrip(b"\0").decode()
    addresses = map(socket.inet_ntoa, (packet[16:20], packet[20:24]))
    return Reply(packet[4:8], options[53][0], *addresses, file, options)


def accepting(offer):
    return {50: socket.inet_aton(offer.address), 54: offer.options[54]}


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total ^ 0xFFFF


class Cable:
    def __init__(self, interface=BRIDGE):
        self._interface = interface
        self._sender = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)
        self.receiver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.receiver.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
        self.receiver.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 16 << 20)
        self.receiver.bind(("", 68))

    def close(self):
        self._sender.close()
        self.receiver.close()

    def broadcast(self, payload, port=68):
        header = struct.pack("!BxH4xBB2x4x4s", 0x45, 28 + len(payload), 64, 17, b"\xff" * 4)
        header = header[:10] + checksum(header).to_bytes(2, "big") + header[12:]
        datagram = header + struct.pack("!HHH2x", port, 67, 8 + len(payload)) + payload
        self._sender.sendto(datagram, (self._interface, 0x0800, 0, 0, b"\xff" * 6))

    def exchange(self, mac, kind, options, seconds=10):
        """None if nobody answers."""
        transaction = os.urandom(4)
        self.broadcast(request_packet(mac, kind, options, transaction))
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.receiver.settimeout(left)
            try:
                reply = parse_reply(self.receiver.recv(2048))
            except TimeoutError:
                break
            if reply.transaction == transaction:
                return reply
        return None

    def lease(self, mac, options):
        offer = self.exchange(mac, DISCOVER, options)
        assert offer, f"{mac} was offered nothing"
        reply = self.exchange(mac, REQUEST, {**options, **accepting(offer)})
        assert (offer.kind, reply.kind, reply.address, reply.file) == (OFFER, ACK, offer.address, offer.file)
        return reply

    def is_ignored(self, mac, options, kind=DISCOVER):
        return self.exchange(mac, kind, options, seconds=0.5) is None


def tftp(source, name, server=SERVER):
    """None if it is refused."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind((source, 0))
        link.settimeout(10)
        link.sendto(b"\0\1" + name.encode() + b"\0octet\0", (server, 69))
        blocks = {}
        while True:
            packet, peer = link.recvfrom(1024)
            if packet[:2] != b"\0\3":
                return None
            blocks[packet[2:4]] = packet[4:]
            link.sendto(b"\0\4" + packet[2:4], peer)
            if len(packet) < 516:
                return b"".join(blocks.values())


def resolve(name, server=SERVER):
    """The address, or None."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.settimeout(10)
        link.connect((server, 53))
        link.send(struct.pack("!HHH6x", 1, 0x0100, 1) + labels + b"\0\0\1\0\1")
        reply = link.recv(512)
    return socket.inet_ntoa(reply[-4:]) if reply[7] else None
