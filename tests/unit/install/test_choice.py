import pytest

from clustertool.node.install import choice
from clustertool.node.install.choice import Disk, NoChoice, choose
from clustertool.node.install.firmware import new_order

SSD = Disk("/dev/sda", 457_000, "S1", "0x5002", "Samsung_SSD_870", "sata")
BIG = Disk("/dev/sdb", 7_630_000, "Z9", "0x5000", "ST8000NM", "sas", rotational=True)
NVME = Disk("/dev/nvme0n1", 1_831_000, "N4", "eui.01", "KIOXIA KCD8", "nvme")
STICK = Disk("/dev/sdc", 30_000, transport="usb", removable=True)
SAN = Disk("/dev/sdd", 9_000_000, "L1", transport="fc")
ALL = [SSD, BIG, NVME, STICK, SAN]


@pytest.mark.parametrize(
    ("disks", "criteria", "expected"),
    [
        ([STICK, SSD, SAN], {}, SSD),
        (ALL, {"serial": "z9"}, BIG),
        (ALL, {"wwn": "5002"}, SSD),
        (ALL, {"model": "samsung ssd*"}, SSD),
        (ALL, {"rotational": False, "min_size": 1_000_000}, NVME),
        (ALL, {"max_size": 500_000}, SSD),
        (ALL, {"transport": "usb"}, STICK),
        (ALL, {"path": "/dev/nvme0n1"}, NVME),
        ([SSD, STICK], {"path": "/dev/sda"}, SSD),
        (ALL, {"path": "/dev/sda", "rotational": False}, SSD),
    ],
)
def test_the_one_disk_that_fits(disks, criteria, expected):
    assert choose(disks, criteria) == expected


@pytest.mark.parametrize(
    ("disks", "criteria", "expected"),
    [
        (ALL, {}, "3 disks fit"),
        ([STICK, SAN], {}, "no disk fits"),
        ([], {}, "the node has none"),
        (ALL, {"serial": "S1", "transport": "nvme"}, "no disk fits"),
        ([SAN._replace(device="/dev/sda"), SAN], {"path": "/dev/sda"}, "may be another disk at each boot"),
        (ALL, {"path": "/dev/sda"}, "may be another disk at each boot"),
        ([SAN._replace(device="/dev/sda"), BIG], {"path": "/dev/sda"}, "may be another disk at each boot"),
    ],
)
def test_never_a_guess(disks, criteria, expected):
    with pytest.raises(NoChoice, match=expected):
        choose(disks, criteria)


def test_a_stable_link_names_one_of_two_like_disks(tmp_path):
    (tmp_path / "ata-2").symlink_to("/dev/sdb")
    assert choose([SSD, BIG], {"path": str(tmp_path / "ata-2")}) == BIG


def test_a_late_disk_is_waited_for(monkeypatch):
    listings = iter([[], [], [SSD], [SSD, BIG], [SSD, BIG]])
    monkeypatch.setattr(choice, "list_disks", lambda: next(listings))
    monkeypatch.setattr(choice, "QUIET_SECONDS", 0)
    monkeypatch.setenv("PATH", "")
    assert choice.settled_disks({}) == [SSD, BIG]


@pytest.mark.parametrize(
    ("current", "order"), [("0002", "0002,000A,0001,0003"), ("0F00", "0001,0002,0003,000A")]
)
def test_the_network_stays_ahead_of_the_disk(current, order):
    listing = (
        f"BootCurrent: {current}\nTimeout: 0 seconds\nBootOrder: 0001,0002,0003,0009\n"
        "Boot0001* debian\tHD(1)\nBoot0002* UEFI PXEv4\tMAC(0)\nBoot0003  Shell\n"
        "Boot000A* clustertool\tHD(2)\n"
    )
    assert ",".join(new_order(listing)) == order
