"""Real firmware and iPXE in QEMU follow our scripts. The "kernel" is a script that says that it ran."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.support.fleet import wait_until
from tests.support.pxe import BRIDGE, entry, mac_of

pytestmark = pytest.mark.slow
KERNEL = b"#!ipxe\necho THE-KERNEL-RAN\nshell\n"
# mov dx, 0x3f8; mov al, '~'; then `out dx, al` three times, and halt
BOOT_SECTOR = bytes.fromhex("baf803b07eeeeeeef4ebfd").ljust(510, b"\0") + b"\x55\xaa"
OVMF = ["-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd"]
OVMF += ["-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd"]


@contextmanager
def machine(folder, firmware, *more):
    """Yields a function that waits for text on its console."""
    links = f"tuntap add vm0 mode tap\nlink set vm0 master {BRIDGE} up"
    subprocess.run(["ip", "-batch", "-"], input=links, text=True, check=True)
    console = folder / "console"
    console.touch()
    card = f"virtio-net-pci,netdev=n,mac={mac_of(500)},bootindex=1" + ",romfile=" * (firmware == "uefi")
    command = ["qemu-system-x86_64", "-accel", "tcg", "-M", "q35,graphics=off", "-m", "256", "-nodefaults"]
    command += ["-display", "none", "-serial", f"file:{console}", "-device", card, *more]
    command += ["-netdev", "tap,id=n,ifname=vm0,script=no,downscript=no", *OVMF * (firmware == "uefi")]
    process = subprocess.Popen(command)
    try:
        yield lambda text: wait_until(lambda: text.encode() in console.read_bytes(), 180)
    finally:
        process.kill()
        process.wait()
        print(console.read_text(errors="replace"))
        subprocess.run(["ip", "link", "delete", "vm0"], check=True)


def describe(boot, **keys):
    boot.describe({"vm": entry(0, mac=mac_of(500), addresses={"net": "10.200.2.1"}, **keys)})
    boot.deploy()


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_a_machine_waits_for_each_thing_that_is_away(boot, tmp_path, firmware):
    describe(boot, image=f"late-{firmware}")
    boot.stop("clustertool-http")
    with machine(tmp_path, firmware) as shows:
        shows("Connection reset")
        boot.start("clustertool-http")
        shows("is not built")
        boot.stop("clustertool-boot")
        shows("Input/output error")
        image = boot.add_image(f"late-{firmware}", KERNEL)
        initrd = boot.path(f"/srv/clustertool/images/{image}/initrd")
        initrd.rename(initrd.with_name("away"))
        boot.start("clustertool-boot")
        shows("/initrd... No such file")
        initrd.with_name("away").rename(initrd)
        shows("THE-KERNEL-RAN")
    assert boot.state("vm").detail == f"sent {image} (ram)"


def test_an_installed_bios_machine_goes_on_to_its_disk(boot, tmp_path):
    describe(boot, boot="disk")
    (tmp_path / "disk").write_bytes(BOOT_SECTOR.ljust(1 << 20, b"\0"))
    with machine(tmp_path, "bios", "-drive", f"file={tmp_path}/disk,format=raw,if=virtio") as shows:
        shows("Booting from the local disk")
        shows("~~~")
