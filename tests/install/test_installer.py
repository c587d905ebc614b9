import json
import re

import pytest

LAYOUT = "{layout: {/var: {size: 400M, type: xfs, options: [nodev]}, /: rest, swap: 64M, /boot: 300M}}"


def table(machine, device):
    return json.loads(machine.sh(f"sfdisk --json {device}"))["partitiontable"]["partitions"]


@pytest.mark.parametrize("sector", [512, 4096])
def test_a_declared_layout_is_installed(machine, sector):
    disk = machine.add_disk(sector=sector)
    assert machine.install("blank", LAYOUT)["installed"]
    partitions = table(machine, disk)
    assert [each["size"] * sector >> 20 for each in partitions[:-1]] == [1, 300, 400, 64, 300]
    root = partitions[-1]
    assert root["size"] * sector >> 20 >= 1530
    mount = f"mkdir /run/r; mount {root['node']} /run/r; cd /run/r"
    fstab = [line.split() for line in machine.sh(f"{mount}; cat etc/fstab").splitlines()[1:]]
    devices = {f"PARTUUID={each['uuid'].lower()}": each["node"] for each in partitions}
    found = {row[1]: (row[2], machine.sh(f"blkid -p -o value -s TYPE {devices[row[0]]}")) for row in fstab}
    kinds = {"/": "ext4", "/boot": "ext4", "/boot/efi": "vfat", "/var": "xfs", "none": "swap"}
    assert found == {place: (kind, kind) for place, kind in kinds.items()}

    mount += f"; mount {disk}p3 var; mount {disk}p5 boot"
    modes = machine.sh(f"{mount}; stat -c %a . tmp root etc/secret etc/fstab var var/log/old var/configured")
    assert modes.split() == ["755", "1777", "700", "600", "644", "755", "644", "644"]
    assert (
        machine.sh(f"""{mount}; python3 -c 'import os; print(os.listxattr("usr/bin/ping"))'""")
        == "['user.kept']"
    )
    menu = machine.sh(f"{mount}; grub-script-check boot/grub/grub.cfg; cat boot/grub/grub.cfg")
    assert f"root=PARTUUID={root['uuid'].lower()}" in menu
    assert "a=b*" in menu
    files = re.findall(r"(?:linux|initrd) (/\S+)", menu)
    assert [machine.sh(f"grub-fstest {disk}p5 cat {each}") for each in files] == ["vmlinuz", "initrd"]
    assert machine.sh(f"mdir -b -i {disk}p2 ::EFI/BOOT").endswith(".EFI")


def test_two_disks_are_not_guessed_between(machine):
    small, large = machine.add_disk(1500), machine.add_disk(2600)
    for armed in ("blank", "wipe"):
        error = machine.install(armed)["error"]
        assert "2 disks fit" in error
        assert small in error
        assert large in error
    assert not machine.written()
    assert large in machine.install("wipe", "{min_size: 2G}")["detail"]
    assert {name for name, _, _ in machine.written()} == {"disk1"}


@pytest.mark.parametrize(
    "prepare",
    [
        "echo label: dos | sfdisk -q DISK",
        "mkfs.xfs -q DISK",
        "echo label: gpt | sfdisk -q DISK; dd if=/dev/zero of=DISK bs=1M count=1",  # only the backup is left
        "dd if=/dev/urandom of=DISK bs=1k count=8 seek=1024",
    ],
)
def test_blank_never_destroys_data(machine, prepare):
    disk = machine.add_disk()
    machine.sh(prepare.replace("DISK", disk))
    before = machine.written()
    assert machine.install("blank")["installed"] is False
    machine.add_disk()  # Nor does an unclear choice keep the node from booting what it has.
    assert machine.install("blank")["installed"] is False
    assert machine.written() == before
    assert machine.install("wipe", disk)["installed"]


def test_an_install_that_was_cut_off_is_made_again_but_a_whole_one_is_kept(machine):
    machine.add_disk()
    for step in ("mkfs.ext4", "grub-mkimage", "--part-uuid"):
        assert machine.install("blank", cut_before=step) is None
    assert machine.install("blank")["installed"]
    before = machine.written()
    assert machine.install("blank")["installed"] is False
    assert machine.written() == before


def test_what_cannot_succeed_is_refused_before_the_first_write(machine):
    disk = machine.add_disk()
    machine.sh(f"mkfs.ext4 -q {disk}")
    before = machine.written()
    hide_xfs = "mount --bind /dev/null /usr/sbin/mkfs.xfs"
    for key, first, expected in [
        ("{layout: {/: 3G}}", ":", "the layout needs 3.3G"),
        ("{model: Other*}", ":", "no disk fits model Other*"),
        ("{layout: {/: {type: xfs}}}", hide_xfs, "the image lacks mkfs.xfs"),
        ("{}", f"mkdir /run/m; mount -o ro {disk} /run/m", "is mounted on /run/m"),
    ]:
        assert expected in machine.install("wipe", key, first=first)["error"]
    assert machine.written() == before


def test_a_misspelt_mount_option_fails_the_install_and_not_the_first_boot(machine):
    machine.add_disk()
    assert "/ could not be mounted" in machine.install("wipe", "{layout: {/: {options: [noatim]}}}")["error"]
