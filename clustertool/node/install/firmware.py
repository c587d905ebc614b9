"""UEFI's boot order: the network first, so that the boot node keeps its say, and then the disk."""

from __future__ import annotations

import os
import re

from clustertool.node import commands

LABEL = "clustertool"
_ENTRY = re.compile(r"^Boot([0-9A-F]{4})[* ] (.*)", re.MULTILINE)


def register(disk: str, partition: int, program: str) -> None:
    if not os.path.isdir("/sys/firmware/efi/efivars"):
        return
    for stale in _ours(_efibootmgr()):
        _efibootmgr("--bootnum", stale, "--delete-bootnum")
    place = ["--disk", disk, "--part", str(partition), "--loader", program.replace("/", "\\")]
    _efibootmgr("--create-only", "--label", LABEL, *place)
    _efibootmgr("--bootorder", ",".join(new_order(_efibootmgr())))


def new_order(listing: str) -> list[str]:
    """The entry that started the installer is the network's."""
    entries = dict(_ENTRY.findall(listing))
    order = [number for number in _field(listing, "BootOrder") if number in entries]
    network = [number for number in _field(listing, "BootCurrent") if number in entries]
    return list(dict.fromkeys([*(network or order), *_ours(listing), *order]))


def _ours(listing: str) -> list[str]:
    return [number for number, text in _ENTRY.findall(listing) if text.split("\t")[0].strip() == LABEL]


def _field(listing: str, name: str) -> list[str]:
    return ",".join(re.findall(rf"^{name}: (\S+)", listing, re.MULTILINE)).split(",")


def _efibootmgr(*arguments: str) -> str:
    return commands.require(["efibootmgr", *arguments], "efibootmgr failed").decode(errors="replace")
