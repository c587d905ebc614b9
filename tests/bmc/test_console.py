"""The simulator's serial port is a TCP connection to the test, which plays the node."""

import os
import pty
import select
import socket
import termios

import pytest

from tests.support.bmc import bound


@pytest.fixture
def serial(admin, ipmi, stack):
    listener = stack.enter_context(bound("127.0.0.1", socket.SOCK_STREAM))
    listener.listen()
    listener.settimeout(20)
    admin.describe({"n1": ipmi(on=True, serial=listener.getsockname()).bmc})
    return stack.enter_context(listener.accept()[0])


@pytest.fixture
def attach(admin, stack):
    def start(*options):
        screen, terminal = pty.openpty()
        stack.callback(os.close, screen)
        stack.callback(os.close, terminal)
        process = admin.start("console", "n1", *options, stdin=terminal, stdout=terminal, stderr=terminal)
        stack.callback(process.wait)
        stack.callback(process.kill)
        read_until(screen, b"Connected to n1, which is on. Ctrl-] leaves.\r\n")
        return process, screen

    return start


def read_until(descriptor, ending):
    seen = b""
    while not seen.endswith(ending):
        assert select.select([descriptor], [], [], 40)[0], seen
        seen += os.read(descriptor, 1)
    return seen


def is_raw(screen):
    return not termios.tcgetattr(screen)[3] & termios.ICANON


def test_bytes_pass_both_ways_untouched_and_the_terminal_is_restored(serial, attach):
    process, screen = attach()
    assert is_raw(screen)
    output = bytes(range(256)) * 4 + b"login: "
    serial.sendall(output)
    assert read_until(screen, b"login: ") == output
    pasted = b"root\r\x03\x1b[A\xc3\xa9" * 60 + b"end"
    os.write(screen, pasted)
    assert read_until(serial.fileno(), b"end") == pasted
    os.write(screen, b"\x1d")
    assert process.wait(20) == 0
    assert not is_raw(screen)


def test_a_console_in_use_is_refused_and_a_signal_frees_it(admin, serial, attach):
    process, screen = attach()
    assert "--force takes it over" in admin.run("console", "n1", status=1).stderr
    serial.sendall(b"still mine")
    read_until(screen, b"still mine")
    process.terminate()
    assert process.wait(20) == 0
    assert not is_raw(screen)
    attach()


@pytest.mark.slow
def test_force_takes_over_and_the_loser_is_told(serial, attach):
    first, old_screen = attach()
    _, screen = attach("--force")
    read_until(old_screen, b"the BMC ended the console")
    assert first.wait(20) == 1
    serial.sendall(b"yours now")
    read_until(screen, b"yours now")


def test_a_redfish_node_can_use_ipmi_for_its_console(admin, ipmi, stack, attach):
    listener = stack.enter_context(bound("127.0.0.1", socket.SOCK_STREAM))
    listener.listen()
    sim = ipmi(on=True, serial=listener.getsockname(), port=623)
    admin.describe({"n1": {**sim.bmc, "protocol": "redfish", "port": 8443}})
    attach("--ipmi")


def test_without_a_terminal_it_logs(admin, serial):
    with admin.start("console", "n1") as process:
        assert "Connected" in process.stderr.readline()
        serial.sendall(b"booting\n")
        assert process.stdout.readline() == "booting\n"
        process.terminate()
