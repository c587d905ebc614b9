"""The install, from choosing the disk to the write that makes it count."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from typing import Any, NamedTuple

from clustertool.node import commands
from clustertool.node.failure import Failure
from clustertool.node.install import choice, contents, firmware, layout, loader, table, target

FORMAT = 1


class Outcome(NamedTuple):
    installed: bool  # False if the arming was "blank" and there was data
    detail: str


def run(
    settings: dict[str, Any],
    armed: str,
    image_id: str,
    image_root: str,
    configure: Callable[[str], object],
    fetch: loader.Fetch,
    report: Callable[[str], object],
) -> Outcome:
    """Leaves the calling thread in a mount namespace of its own. After either outcome, disarm and reboot."""
    if settings["format"] > FORMAT:
        raise Failure(f"the disk settings have format {settings['format']}, which is too new")
    declared = [layout.Wanted(**each) for each in settings["layout"]]
    wanted = layout.in_disk_order(declared)
    disks = choice.settled_disks(settings["criteria"])
    if armed != "wipe" and (found := _data_at_stake(disks, settings["criteria"])):
        return Outcome(False, f"not installed: {found}; `clustertool install` wipes it")
    try:
        disk = choice.choose(disks, settings["criteria"])
    except choice.NoChoice as error:
        raise Failure(f"nothing was written: {error}") from None
    if disk.mib < (least := layout.least_mib(declared)):
        raise Failure(f"nothing was written: the layout needs {least / 1024:.1f}G, more than {disk}")
    _require_programs(table.programs(wanted) | loader.programs())
    table.release(disk.device)

    umask = os.umask(0o022)
    try:
        report(f"partitioning {disk}")
        made = table.write(disk.device, wanted)
        places = {each.wanted.place: each for each in made}
        table.make_file_systems(made)
        with target.mounted(made) as root:
            report(f"copying the image to {disk.device}")
            target.copy_image(image_root, root)
            kernel = loader.place_kernel(root, fetch)
            target.describe_system(root, made, image_id)
            report("configuring")
            configure(str(root))
            report("installing the boot loader")
            loader.install(disk.device, root, places, kernel, settings["kernel_args"])
    finally:
        os.umask(umask)
    detail = f"on {disk}"
    try:
        firmware.register(disk.device, places[layout.EFI].number, loader.efi_program())
    except (Failure, OSError) as error:  # Firmware still finds the loader by its usual name.
        detail += f", with no entry in the UEFI boot order: {Failure.describe(error).splitlines()[-1]}"
    table.commit(disk.device, places["/"])
    return Outcome(True, detail)


def _data_at_stake(disks: list[choice.Disk], criteria: dict[str, Any]) -> str:
    """A node with a system of its own should go on to boot it, even if the choice of disk is unclear."""
    for disk in choice.fitting(disks, criteria) or choice.fitting(disks, {}):
        if found := contents.data_on(disk.device):
            return f"{disk} holds {found}"
    return ""


def _require_programs(names: set[str]) -> None:
    path = commands.ENVIRONMENT["PATH"]
    missing = sorted(name for name in names if not shutil.which(name, path=path)) + loader.missing_platforms()
    if missing:
        hint = "only an image built for a node with `boot: disk` can be installed"
        raise Failure(f"nothing was written: the image lacks {', '.join(missing)}; {hint}")
