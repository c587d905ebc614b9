"""Installing to disk. nid00001 has BIOS firmware and nid00002 UEFI."""

import pytest

from clustertool.deploy.boot_server import BootServer
from clustertool.workflows.changes import fleet_of
from tests.support.jobs import as_user, running_job
from tests.support.metal import BOOT_SECONDS

LAYOUT = {"/": "4G", "swap": "256M", "/local": {"type": "xfs", "options": ["nodev"]}}
FIND_KEYS = (
    "find /etc /var/lib/clustertool /run /root /tmp -xdev -type f -readable "
    "'(' -name munge.key -o -name 'ssh_host_*key' -o -name identity ')'"
)


@pytest.fixture
def lab(own_metal):
    made = own_metal()
    made.edit(lambda file: file["groups"]["compute"].update(boot="disk", disk={"layout": LAYOUT}))
    made.deploy()
    made.clustertool("install", "--disarm", "@compute")
    return made


def arm_blank(lab, node):
    with fleet_of(lab.cluster) as fleet:
        BootServer(lab.cluster, fleet).arm([node], "blank")


@pytest.mark.slow
def test_an_installed_disk_boots_under_both_firmwares_and_a_network_boot_leaves_it_alone(lab):
    node = "nid00002"
    unasked = lab.clustertool("install", node, check=False)
    assert (unasked.returncode, "wipes" in unasked.stderr, lab.boot_state(node).armed) == (2, True, None)

    assert "installed with" in lab.clustertool("install", "--yes", "--reboot", node).stdout
    state = lab.boot_state(node)
    assert (state.armed, state.installed, state.running) == (None, state.wanted, state.wanted)
    mounts = lab.ssh(node, "findmnt -no FSTYPE /; findmnt -no FSTYPE /local; swapon --noheadings --show=TYPE")
    assert mounts.stdout.split() == ["ext4", "xfs", "partition"]
    firmware = lab.ssh(node, "efibootmgr").stdout
    order = firmware.split("BootOrder: ")[1].split()[0].split(",")
    entries = [firmware.split(f"Boot{number}")[1].splitlines()[0] for number in order]
    assert "PXE" in entries[0]
    assert any("clustertool" in entry for entry in entries)
    as_root, as_user1 = (
        lab.ssh(node, f"runuser -u {user} -- {FIND_KEYS}", check=False) for user in ("root", "user1")
    )
    assert (as_user1.stdout, "munge.key" in as_root.stdout, "ssh_host" in as_root.stdout) == ("", True, True)
    lab.clustertool("plan", node)
    assert as_user(lab, "user1", f"srun -w {node} hostname").stdout.strip() == node
    with running_job(lab, "user1", node):
        assert "has running jobs" in lab.clustertool("install", "--yes", node, check=False).stderr
    lab.clustertool("install", "--yes", node)
    assert "would wipe" in lab.clustertool("reboot", node, check=False).stderr
    lab.clustertool("install", "--disarm", node)

    lab.ssh(node, "touch /local/results")
    lab.edit(lambda file: file["nodes"][node].update(kernel_args="added=later"))
    lab.deploy()
    seen = len(lab.console(node))
    lab.clustertool("reboot", node, "--check", "test -e /local/results && grep -q added=later /proc/cmdline")
    assert "iPXE" in lab.console(node)[seen:]

    lab.ssh(node, "sync")
    lab.power("off", node)
    lab.edit(lambda file: file["nodes"][node].update(bmc={"uefi": "false"}))
    lab.up()
    arm_blank(lab, node)
    lab.power("on", node)
    lab.wait_until(node, "test -e /local/results && test ! -e /sys/firmware/efi", timeout=BOOT_SECONDS)
    assert lab.boot_state(node).armed is None


@pytest.mark.slow
def test_two_disks_are_not_guessed_between(lab):
    node = "nid00001"
    with lab.edited(lambda file: file["groups"]["compute"].update(disk={"layout": {"/": "3G"}})):
        assert "not deployed" in lab.clustertool("install", "--yes", node, check=False).stderr
    disks = [lab.disk(node), lab.add_disk(node)]
    refused = lab.clustertool("install", "--yes", "--reboot", node, check=False)
    assert (refused.returncode, "2 disks fit" in refused.stderr) == (1, True), refused.stderr
    assert [disk.stat().st_blocks for disk in disks] == [0, 0]
    assert lab.boot_state(node).armed == "wipe"
