"""A whole cluster is switched on at once. Usage: python -m benchmarks.boot_storm [NODES]   Needs root.

Each simulated node leases an address as firmware and again as iPXE, fetches the first script by TFTP and
its own by HTTP, and then its identity, which is a real compute node's. It repeats a request that gets no
answer after 1, 2, 4 and 8 seconds, as iPXE does, and is lost if that is not enough.
"""

from __future__ import annotations

import asyncio
import json
import resource
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from clustertool.model.load import load_cluster
from clustertool.render.renderer import Renderer
from clustertool.render.state import Known
from tests.support import firmware
from tests.support.pxe import SERVER, BootNode, address_of, boot_node, entry, mac_of

T = TypeVar("T")
PATIENCE = (1, 2, 4, 8)
RENDERED_NODES = 10_000


class Storm:
    def __init__(self, cable: firmware.Cable) -> None:
        self.cable = cable
        self.repeats: Counter[str] = Counter()
        self.identity_bytes = 0
        self._waiting: dict[tuple[bytes, int], asyncio.Future[firmware.Reply]] = {}

    async def run(self, count: int) -> list[Any]:
        self.cable.receiver.setblocking(False)
        asyncio.get_running_loop().add_reader(self.cable.receiver, self._receive)
        self._started = time.monotonic()
        return await asyncio.gather(*map(self._boot, range(1, count + 1)), return_exceptions=True)

    def _receive(self) -> None:
        while True:
            try:
                reply = firmware.parse_reply(self.cable.receiver.recv(2048))
            except BlockingIOError:
                return
            waiter = self._waiting.pop((reply.transaction, reply.kind), None)
            if waiter and not waiter.done():
                waiter.set_result(reply)

    async def _repeated(self, what: str, send: Callable[[], object], answer: Awaitable[T]) -> T:
        waiter = asyncio.ensure_future(answer)
        for seconds in PATIENCE:
            send()
            if (await asyncio.wait([waiter], timeout=seconds))[0]:
                return waiter.result()
            self.repeats[what] += 1
        waiter.cancel()
        raise TimeoutError(f"no answer by {what}")

    async def _lease(self, number: int, options: dict[int, bytes]) -> firmware.Reply:
        transaction = (2 * number + (77 in options)).to_bytes(4, "big")

        async def exchange(kind: int, answer: int, more: dict[int, bytes]) -> firmware.Reply:
            packet = firmware.request_packet(mac_of(number), kind, {**options, **more}, transaction)
            waiter = self._waiting[transaction, answer] = asyncio.get_running_loop().create_future()
            return await self._repeated("DHCP", lambda: self.cable.broadcast(packet), waiter)

        offer = await exchange(firmware.DISCOVER, firmware.OFFER, {})
        return await exchange(firmware.REQUEST, firmware.ACK, firmware.accepting(offer))

    async def _small_file(self, address: str, name: str) -> bytes:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            link.bind((address, 0))
            link.setblocking(False)
            request = b"\0\1" + name.encode() + b"\0octet\0"
            answer = asyncio.get_running_loop().sock_recvfrom(link, 1024)
            packet, peer = await self._repeated("TFTP", lambda: link.sendto(request, (SERVER, 69)), answer)
            link.sendto(b"\0\4" + packet[2:4], peer)
        return packet[4:]

    async def _ask(self, source: tuple[str, int], port: int, request: bytes) -> bytes:
        link = socket.socket()
        link.setsockopt(socket.IPPROTO_IP, socket.IP_TTL, 255)
        link.setblocking(False)
        link.bind(source)
        await asyncio.get_running_loop().sock_connect(link, (SERVER, port))
        reader, writer = await asyncio.open_connection(sock=link, limit=1 << 22)
        with closing(writer):
            writer.write(request)
            return await asyncio.wait_for(reader.read(), 120)

    async def _boot(self, number: int) -> list[float]:
        """When it had its lease, its script and its identity."""
        await self._lease(number, firmware.pxe(7))
        lease = await self._lease(number, firmware.ipxe(7))
        assert lease.address == address_of(number)
        times = [time.monotonic()]
        assert (await self._small_file(lease.address, lease.file)).startswith(b"#!ipxe")
        script = await self._ask((lease.address, 0), 8069, b"GET /script HTTP/1.0\r\n\r\n")
        assert f"clustertool.mac={mac_of(number)} ".encode() in script
        times.append(time.monotonic())
        head, _, identity = (await self._ask((lease.address, 700), 612, b'{"ask":"identity"}\n')).partition(
            b"\n"
        )
        assert json.loads(head)["size"] == len(identity) and f'"n{number:05}"'.encode() in identity[:100]
        self.identity_bytes = len(identity)
        return [each - self._started for each in (*times, time.monotonic())]


def describe(boot: BootNode, count: int) -> None:
    nodes = {
        "sdb": {"groups": ["sdb"], "addresses": {"net": "10.200.1.2"}},
        f"n[00001-{count:05}]": entry(1, groups=["compute"], macs="macs.csv", cpus=64, memory="256G"),
    }
    boot.describe(nodes, {f"n{number:05}": mac_of(number) for number in range(1, count + 1)}, roles={})


def render_seconds(path: Path) -> tuple[float, float]:
    started = time.perf_counter()
    cluster = load_cluster(path)
    loaded = time.perf_counter()
    renderer = Renderer(cluster, Known())
    renderer.try_role(renderer.roles["boot_services"], cluster.nodes["boot"])
    return loaded - started, time.perf_counter() - loaded


def main(count: int) -> int:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with (
        tempfile.TemporaryDirectory() as folder,
        boot_node(folder) as boot,
        closing(firmware.Cable()) as cable,
    ):
        describe(boot, RENDERED_NODES)
        loading, rendering = render_seconds(boot.site.directory / "cluster.yml")
        print(
            f"{RENDERED_NODES:,} nodes: read in {loading:.2f} s, boot services rendered in {rendering:.2f} s"
        )
        describe(boot, count)
        boot.deploy()
        boot.add_image("compute")
        storm = Storm(cable)
        results = asyncio.run(storm.run(count))
        recorded = sum(state.stage == "identity" for state in boot.call("nodes").values())
        memory = boot.run(f"grep VmHWM /proc/{boot.pid('clustertool-boot')}/status").stdout.split()[1]
    lost = Counter(repr(each) for each in results if isinstance(each, BaseException))
    print(f"{count:,} nodes at once: {lost.total()} lost {dict(lost) or ''}, {recorded:,} recorded")
    done = [each for each in results if isinstance(each, list)]
    for step, times in zip(("lease", "script", "identity"), zip(*done, strict=True), strict=False):
        print(f"  {step:9} median {statistics.median(times):5.2f} s   last {max(times):5.2f} s")
    print(f"  repeated requests: {dict(storm.repeats)}")
    print(f"  an identity is {storm.identity_bytes >> 10} KiB; the daemon's peak is {int(memory) >> 10} MiB")
    return int(bool(lost) or recorded != count)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
