"""Nodes that boot with no controller about: after a change, after a power cut, and with a fault."""

import time

import pytest

from tests.support.jobs import as_user
from tests.support.metal import BOOT_SECONDS

pytestmark = pytest.mark.slow

NODE = "nid00001"


def run_job(lab, command, user="user1"):
    lab.wait_until(NODE, "systemctl is-active slurmd", timeout=BOOT_SECONDS)
    return as_user(lab, user, f"srun -w {NODE} {command}", timeout=BOOT_SECONDS).stdout


def reboot(lab, *stages):
    """From within, as after a crash."""
    last, since = lab.wait_for_ssh(NODE), time.time()
    lab.ssh(NODE, "systemctl reboot", check=False)
    lab.wait_for_ssh(NODE, other_than=last)
    return lab.wait_for_stage(NODE, *stages or ["ready"], since=since)


def write_role(lab, name, state):
    (lab.folder / "roles" / name).mkdir(exist_ok=True)
    (lab.folder / "roles" / name / "state.yml").write_text(state)


@pytest.fixture
def lab(metal):
    """With NODE up. Afterwards the file is deployed as it was."""
    metal.boot(NODE)
    original = metal.file.read_bytes()
    yield metal
    metal.file.write_bytes(original)
    deploy(metal, check=False)  # The node may be off.


def deploy(lab, check=True):
    return lab.clustertool("deploy", "--yes", f"boot,sdb,login1,{NODE}", check=check)


def test_a_node_that_reboots_rejoins_with_all_that_was_deployed_since_its_image(lab):
    lasting = "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub /etc/hostname"
    before = lab.ssh(NODE, lasting).stdout
    write_role(lab, "gone", "files: {/etc/gone: {content: gone}}")
    late = "packages: [tree]\nfiles: {/etc/late: {content: late, run: cp /etc/late /run/late || true}}"
    write_role(lab, "late", late)
    lab.edit(lambda file: file["roles"].update(compute=["gone"]))
    lab.clustertool("image", "build")
    image = lab.boot_state(NODE).wanted

    def change(file):
        file["groups"]["compute"]["image"] = f"compute@{image}"
        file["roles"]["compute"] = ["late"]
        file["users"]["user2"]["shell"] = "/bin/sh"
        file["users"]["user3"] = {"uid": 2009, "accounts": ["physics"]}

    lab.edit(change)
    deploy(lab)
    assert reboot(lab).running == image
    lab.ssh(NODE, "cd /run/initramfs/clustertool/lower && test -e etc/gone && test ! -e usr/bin/tree")
    assert run_job(lab, "cat /etc/late /run/late", "user3") == "latelate"
    assert lab.ssh(NODE, lasting).stdout == before
    lab.ssh(NODE, "tree --version && test ! -e /etc/gone && getent passwd user2 | grep /bin/sh$")
    lab.clustertool("plan", NODE)


def test_a_failed_boot_says_why_lets_the_admin_in_and_runs_no_job_until_it_is_mended(lab):
    write_role(lab, "fussy", "checks: {the cooling works: {command: test -e /run/cool, fix: 'false'}}")
    lab.ssh(NODE, "touch /run/cool")
    lab.edit(lambda file: file["roles"]["compute"].append("fussy"))
    deploy(lab)
    assert "fussy: the cooling works" in reboot(lab, "failed").detail
    lab.ssh(NODE, "systemctl start slurmd; ! pgrep slurmd")
    lab.ssh(NODE, "touch /run/cool")
    assert run_job(lab, "hostname") == f"{NODE}\n"


def test_after_a_power_cut_the_boot_node_may_come_up_last(lab):
    lab.cut_power(f"boot,sdb,{NODE}")
    seen = len(lab.console(NODE))
    lab.restore_power(f"sdb,{NODE}")
    lab.wait_for_console(NODE, "No configuration methods succeeded|No bootable device", after=seen)
    lab.restore_power("boot")
    assert run_job(lab, "stat -fc %T /home") == "nfs\n"
    lab.clustertool("plan", f"boot,sdb,{NODE}")


def test_a_node_waits_for_a_boot_node_that_goes_away_during_its_boot(lab):
    seen = len(lab.console(NODE))
    lab.power("cycle", NODE, "--force")
    lab.wait_for_console(NODE, "Linux version", after=seen)
    lab.cut_power("boot")
    lab.wait_for_console(NODE, "clustertool: waiting for", after=seen)
    lab.restore_power("boot")
    assert run_job(lab, "hostname") == f"{NODE}\n"


def test_nfs_root(lab):
    lab.edit(lambda file: file["nodes"][NODE].update(boot="nfs"))
    deploy(lab)
    reboot(lab)
    assert lab.ssh(NODE, "findmnt -no FSTYPE /run/initramfs/clustertool/image").stdout == "nfs4\n"
    assert run_job(lab, "sh -c 'touch /var/tmp/written && stat -fc %T / /home'") == "overlayfs\nnfs\n"
    lab.clustertool("plan", NODE)
    lab.power("off", NODE, "--force")  # before its export goes


def test_too_little_ram_is_reported(lab):
    lab.edit(lambda file: file["nodes"][NODE].update(kernel_args=["mem=480M"]))
    deploy(lab)
    since = time.time()
    lab.power("cycle", NODE)
    assert "too little RAM" in lab.wait_for_stage(NODE, "failed", since=since).detail
    lab.power("off", NODE, "--force")


def test_an_installed_node_catches_up_is_never_set_back_and_needs_no_boot_node(own_metal):
    def declare(text, broken=False):
        check = "\nchecks: {never so: {command: 'false', fix: 'false'}}"
        write_role(lab, "motd", f"files: {{/etc/motd: {{content: {text}}}}}" + check * broken)
        return deploy(lab, check=False).returncode

    def shown():
        return lab.ssh(NODE, "cat /etc/motd").stdout

    lab = own_metal()
    lab.edit(lambda file: file["groups"]["compute"].update(boot="disk"))
    lab.deploy()
    lab.boot(NODE)
    lab.ssh(NODE, "sync")
    lab.power("off", NODE)
    declare("missed")
    since = time.time()
    lab.power("on", NODE)
    lab.wait_for_stage(NODE, "ready", since=since)
    assert shown() == "missed"

    # The boot node's identity is now newer than the last one that the node fetched, and older than the node.
    assert (declare("published"), declare("unpublished", broken=True)) == (0, 1)
    reboot(lab)
    assert shown() == "unpublished"

    seen = len(lab.console(NODE))
    lab.ssh(NODE, "sync")
    lab.cut_power(NODE)
    lab.ssh("boot", "systemctl stop clustertool-dhcp clustertool-http clustertool-boot")
    lab.restore_power(NODE)
    lab.wait_for_console(NODE, "going on without a newer identity", after=seen)
    assert run_job(lab, "cat /etc/motd") == "unpublished"
