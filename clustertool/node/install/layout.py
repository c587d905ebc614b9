"""From a declared layout to a GPT's partitions."""

from __future__ import annotations

from typing import NamedTuple

BIOS_MIB, EFI_MIB = 1, 300  # FAT32 needs 260 MiB where sectors are 4 KiB
_TABLES_MIB = 2
BIOS, EFI = "bios", "/boot/efi"
_TYPES = {
    BIOS: "21686148-6449-6E6F-744E-656564454649",
    EFI: "C12A7328-F81F-11D2-BA4B-00A0C93EC93B",
    "swap": "0657FD6D-A4AB-43C4-84E5-0933C84B4F4F",
}
_LINUX = "0FC63DAF-8483-4772-8E79-3D69D8477DE4"


class Wanted(NamedTuple):
    place: str  # a mount point, or swap
    type: str
    mib: int | None  # None for the rest of the disk
    options: list[str]

    @property
    def gpt_type(self) -> str:
        return _TYPES.get(self.place, _LINUX)


def smallest_mib(place: str) -> int:
    """mkfs.xfs takes no less than 300 MiB, and no image fits in much less than a GiB."""
    return {"/": 1024, "swap": 1}.get(place, 300)


def least_mib(declared: list[Wanted]) -> int:
    return _TABLES_MIB + BIOS_MIB + EFI_MIB + sum(each.mib or smallest_mib(each.place) for each in declared)


def in_disk_order(declared: list[Wanted]) -> list[Wanted]:
    """The firmwares' partitions first, and last the one that takes the rest."""
    firmware = [Wanted(BIOS, "", BIOS_MIB, []), Wanted(EFI, "vfat", EFI_MIB, ["umask=0077", "nofail"])]
    return firmware + sorted(declared, key=lambda each: each.mib is None)
