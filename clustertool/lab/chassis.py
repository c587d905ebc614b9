"""The process that stands for a machine's chassis: it runs the BMC always, and QEMU while the power is on.

It runs in the machine's runtime folder. Its stdin is a locked file, which its children share.
"""

import asyncio
import json
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

from clustertool.lab import qemu

DESCRIPTION, BMC_SETTINGS, BMC_COMMANDS, PROCESS_ID = "machine.json", "bmc.conf", "bmc.emu", "pid"
SERIAL_PORT = "@SERIAL_PORT@"
# OVMF gives up after one round of its boot devices, where a server starts again.
_GAVE_UP = re.compile(rb'BdsDxe: (No bootable option|loading Boot\w+ "EFI Internal Shell")')
# Nor can its HTTP boot be switched off, which follows a failed PXE boot and waits for three minutes.
_PXE_FAILED = b">>Start HTTP Boot"
_LONGEST_LINE = 200
_MOST_UNSENT = 1 << 16
_MOST_LOGGED = 16 << 20
_DIES_WITH_US = ("setpriv", "--pdeathsig", "KILL")


class Chassis:
    def __init__(self) -> None:
        self._device = qemu.NO_OVERRIDE
        self._running: asyncio.Task[None] | None = None
        self._started = asyncio.Event()
        self._one_request = asyncio.Lock()
        self._keyboard: asyncio.StreamWriter | None = None
        self._screen: asyncio.StreamWriter | None = None

    async def run(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setblocking(False)
            settings = Path(BMC_SETTINGS)
            settings.write_text(settings.read_text().replace(SERIAL_PORT, str(listener.getsockname()[1])))
            simulator = ("ipmi_sim", "-n", "-p", "-c", BMC_SETTINGS, "-f", BMC_COMMANDS, "-s", ".")
            bmc = await asyncio.create_subprocess_exec(*_DIES_WITH_US, *simulator)
            # The port closes once the BMC is connected, so that no user of the host can take the console.
            link, _ = await asyncio.wait_for(asyncio.get_running_loop().sock_accept(listener), 60)
        keys, self._screen = await asyncio.open_connection(sock=link)
        await asyncio.start_unix_server(self._serve, "control")
        while typed := await keys.read(4096):
            if self._keyboard:
                self._keyboard.write(typed)
        await bmc.wait()

    @property
    def _is_on(self) -> bool:
        return bool(self._running and not self._running.done())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request = (await reader.readline()).decode().split()
        async with self._one_request:
            answer = await self._answer(request)
        writer.write(b"failed\n" if answer is None else f"ok {answer}\n".encode())
        writer.close()

    async def _answer(self, request: list[str]) -> str | None:
        match request:
            case ["get", "power"]:
                return f"power:{self._is_on:d}"
            case ["get", "boot"]:
                return f"boot:{self._device}"
            case ["set", "boot", device]:
                self._device = device
                return ""
            case ["set", "power", "0"]:
                await self._switch_off()
                return ""
            case ["set", "power", "1"]:
                return await self._switch_on()
            case ["set", "reset", "1"]:
                await self._switch_off()
                return await self._switch_on()
        return None

    async def _switch_on(self) -> str | None:
        if not self._is_on:
            self._started.clear()
            self._running = asyncio.create_task(self._keep_booting())
            self._running.add_done_callback(lambda _: self._started.set())
            await self._started.wait()
        return "" if self._is_on else None

    async def _switch_off(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _keep_booting(self) -> None:
        while await self._boot():
            pass

    async def _boot(self) -> bool:
        """Runs the machine up to its next reset. Returns False if it switched itself off instead."""
        machine = qemu.Machine(**json.loads(Path(DESCRIPTION).read_bytes()))
        device, self._device = self._device, qemu.NO_OVERRIDE
        (serial, their_serial), (monitor, their_monitor) = socket.socketpair(), socket.socketpair()
        screen, self._keyboard = await asyncio.open_connection(sock=serial)
        events, commands = await asyncio.open_connection(sock=monitor)
        log = Path(machine.folder, qemu.CONSOLE_LOG)
        with their_serial, their_monitor, log.open("ab") as errors:
            shared = (their_serial.fileno(), their_monitor.fileno())
            words = (*_DIES_WITH_US, *qemu.command(machine, device, *shared))
            process = await asyncio.create_subprocess_exec(*words, pass_fds=shared, stderr=errors)
        showing = asyncio.create_task(self._show(screen, log, commands))
        try:
            commands.write(b'{"execute": "qmp_capabilities"}\n')
            was_reset = await self._await_end(events)
            await showing
            return was_reset
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            self._keyboard.close()
            self._keyboard = None
            commands.close()
            await _forget_neighbours(machine)

    async def _await_end(self, events: asyncio.StreamReader) -> bool:
        reason = ""
        with suppress(ConnectionError):
            async for line in events:
                message = json.loads(line)
                if "return" in message:
                    self._started.set()
                elif message.get("event") == "SHUTDOWN":
                    reason = message["data"]["reason"]
        return reason.endswith("-reset")

    async def _show(self, screen: asyncio.StreamReader, log: Path, commands: asyncio.StreamWriter) -> None:
        recent = b""
        with suppress(ConnectionError):
            while text := await screen.read(4096):
                _append(log, text)
                if self._screen and self._screen.transport.get_write_buffer_size() < _MOST_UNSENT:
                    self._screen.write(text)
                recent = recent[-_LONGEST_LINE:] + text
                if _PXE_FAILED in recent and self._device == qemu.NO_OVERRIDE:
                    self._device = qemu.DISK
                if _PXE_FAILED in recent or _GAVE_UP.search(recent):
                    recent = b""
                    commands.write(b'{"execute": "system_reset"}\n')


def _append(log: Path, text: bytes) -> None:
    """A machine may retry its boot for days."""
    with suppress(FileNotFoundError), log.open("ab") as file:
        file.write(text)
        if file.tell() > _MOST_LOGGED:
            log.replace(log.with_suffix(".old"))


async def _forget_neighbours(machine: qemu.Machine) -> None:
    """Connections to the machine then fail with ARP in seconds, rather than wait for TCP's timeout."""
    if os.path.ismount(machine.caller):
        flush = ("nsenter", f"--net={machine.caller}", "ip", "neighbour", "flush", "all")
        await (await asyncio.create_subprocess_exec(*flush)).wait()


if __name__ == "__main__":
    Path(PROCESS_ID).write_text(f"{os.getpid()}\n")
    asyncio.run(Chassis().run())
