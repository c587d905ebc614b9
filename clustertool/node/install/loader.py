"""GRUB, for BIOS and for UEFI whichever the node was started with."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from clustertool.node import commands
from clustertool.node.failure import Failure
from clustertool.node.install.layout import EFI
from clustertool.node.install.table import Partition

PLATFORMS = Path("/usr/lib/grub")
_BIOS = "i386-pc"
# By architecture: GRUB's platform, and the file that firmware starts from a disk it has no entry for.
_UEFI = {"x86_64": ("x86_64-efi", "BOOTX64.EFI"), "aarch64": ("arm64-efi", "BOOTAA64.EFI")}
_BUILT_IN = ("part_gpt", "ext2", "xfs", "search_fs_uuid", "normal", "linux")
Fetch = Callable[[str, str], object]


def _grub() -> str:
    return "grub2" if shutil.which("grub2-mkimage", path=commands.ENVIRONMENT["PATH"]) else "grub"


def _platforms() -> list[str]:
    machine = os.uname().machine
    return [_UEFI[machine][0], *[_BIOS] * (machine == "x86_64")]


def efi_program() -> str:
    return f"/EFI/BOOT/{_UEFI[os.uname().machine][1]}"


def programs() -> set[str]:
    return {f"{_grub()}-mkimage", f"{_grub()}-install", "mcopy"}


def missing_platforms() -> list[str]:
    return [f"GRUB for {name}" for name in _platforms() if not (PLATFORMS / name / "kernel.img").exists()]


def place_kernel(root: Path, fetch: Fetch) -> tuple[str, str]:
    """Returns the names in /boot of the kernel and its initrd, which an image may keep outside its root."""
    boot = root / "boot"
    versions = [path.parent.name for path in root.glob("usr/lib/modules/*/modules.dep")]
    if len(versions) != 1:
        raise Failure(f"the image has the modules of {len(versions)} kernels, not of one")
    initrd = f"initramfs-{versions[0]}.img" if _grub() == "grub2" else f"initrd.img-{versions[0]}"
    names = {"vmlinuz": f"vmlinuz-{versions[0]}", "initrd": initrd}
    for source, name in names.items():
        if not (boot / name).exists():
            fetch(source, str(boot / name))
    return names["vmlinuz"], initrd


def install(
    disk: str, root: Path, places: dict[str, Partition], kernel: tuple[str, str], arguments: list[str]
) -> None:
    grub = _grub()
    holder, folder = (places["/boot"], "") if "/boot" in places else (places["/"], "/boot")
    uefi, *bios = _platforms()
    # Installed by hand, since grub-install wants the EFI partition mounted and EL's refuses UEFI.
    shutil.copytree(PLATFORMS / uefi, root / "boot" / grub / uefi, ignore=shutil.ignore_patterns("*.efi"))
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        early, program = Path(scratch, "early.cfg"), Path(scratch + efi_program())
        early.write_text(f"search.fs_uuid {holder.uuid} root\nset prefix=($root){folder}/{grub}\n")
        program.parent.mkdir(parents=True)
        Path(scratch, "EFI/clustertool").mkdir()  # by which the boot node's iPXE script knows this disk
        argv = [f"{grub}-mkimage", "-O", uefi, "-c", str(early), "-p", "/", "-o", str(program), *_BUILT_IN]
        commands.require(argv, "GRUB for UEFI could not be made")
        argv = ["mcopy", "-s", "-i", places[EFI].device, f"{scratch}/EFI", "::"]
        commands.require(argv, "GRUB could not be copied to the EFI partition")
    if bios:
        argv = [f"{grub}-install", f"--target={_BIOS}", f"--boot-directory={root}/boot", "--modules=part_gpt"]
        commands.require([*argv, "--locales=", "--fonts=", disk], "GRUB for BIOS could not be installed")
    words = " ".join(f"'{word}'" for word in (f"root=PARTUUID={places['/'].uuid}", "ro", *arguments))
    (root / "boot" / grub / "grub.cfg").write_text(
        f"# kernel_args: {' '.join(arguments)}\n"
        "set timeout=0\n"
        "menuentry 'Linux' {\n"
        f"    linux {folder}/{kernel[0]} {words}\n"
        f"    initrd {folder}/{kernel[1]}\n"
        "}\n"
    )
