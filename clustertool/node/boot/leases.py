"""Makes the running dnsmasq follow its file of MACs. Usage: python3 -m clustertool.node.boot.leases PID

dnsmasq reads the file again on SIGHUP, but keeps an address for the MAC that last leased it. So every
pair of MAC and address that has left the file is released in that machine's name.
"""

from __future__ import annotations

import os
import signal
import socket
import sys
import time
from ipaddress import IPv4Address, IPv4Interface

from clustertool.node import entries
from clustertool.node.boot import dhcp, table

HOSTS = "/etc/clustertool/boot/dhcp-hosts"
SERVED = "/run/clustertool-dhcp/served"  # HOSTS as dnsmasq last read it
_BATCH = 50  # well within a socket's buffer
_PATIENCE_SECONDS = 30


def reload(pid: int) -> None:
    with open(HOSTS, "rb") as file:
        wanted = file.read()
    gone = sorted({row[0] for row in table.read_rows(SERVED)} - set(wanted.decode().split()))
    os.kill(pid, signal.SIGHUP)
    servers = [IPv4Interface((each.server, each.prefix)) for each in table.read_networks().values()]
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for number, pair in enumerate(gone):
            if number % _BATCH == 0:
                _wait_until_read()
            mac, address = pair.split(",")
            for server in (str(each.ip) for each in servers if IPv4Address(address) in each.network):
                sender.sendto(dhcp.release(mac, address, server), (server, dhcp.SERVER_PORT))
    entries.write_private(SERVED, wanted)


def _wait_until_read() -> None:
    """A release gets no answer, and one that finds dnsmasq's socket full is lost."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    local = f"00000000:{dhcp.SERVER_PORT:04X}"
    while time.monotonic() < deadline:
        queues = [row[4] for row in table.read_rows("/proc/net/udp") if row[1] == local]
        if all(queue.endswith(":00000000") for queue in queues):
            return
        time.sleep(0.005)


if __name__ == "__main__":
    reload(int(sys.argv[1]))
