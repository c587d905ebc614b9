"""A rolling reboot into a new image and back, past a job and the admin's drain."""

import signal
import subprocess

import pytest

from tests.support.jobs import end_job, start_job
from tests.support.lab import PROGRAMS

FREE, BUSY = "nid00001", "nid00002"


def slurm(lab, node):
    return lab.ssh("sdb", f"sinfo -h -N -n {node} -o '%T|%E'").stdout.strip().replace("*", "")


def cpushimage(lab, *words):
    return subprocess.run([PROGRAMS / "cpushimage", *words], env=lab.env, capture_output=True, text=True)


def running(lab):
    return [lab.ssh(node, "cat /run/clustertool/image").stdout.strip() for node in (FREE, BUSY)]


@pytest.mark.slow
def test_a_roll_into_a_new_image_and_back(own_metal):
    lab = own_metal()
    lab.deploy()
    lab.power("on", "@compute")
    old = lab.boot_state(FREE).wanted
    (template,) = (lab.folder / "roles/motd/templates").iterdir()
    template.write_text("The second image\n")
    lab.boot(FREE, BUSY)
    lab.deploy()
    lab.clustertool("image", "build")
    new = lab.boot_state(FREE).wanted
    assert (running(lab), new != old) == ([old, old], True)

    job = start_job(lab, "user1", BUSY)
    lab.ssh("sdb", f"scontrol update NodeName={FREE} State=DOWN Reason='bad fan'")
    assert "has running jobs" in lab.clustertool("reboot", "@compute", check=False).stderr
    assert cpushimage(lab, "--reboot", "-w", "@compute", f"compute@{old}").returncode == 1
    assert lab.boot_state(FREE).assigned is None

    command = [PROGRAMS / "clustertool", "reboot", "--rolling", "@compute"]
    with subprocess.Popen(command, env=lab.env, stderr=subprocess.PIPE, text=True) as roll:
        try:
            assert any(f"waiting for jobs to end on {BUSY}" in line for line in roll.stderr)
            assert slurm(lab, BUSY).startswith("draining|clustertool reboot")
            assert "another rolling reboot" in lab.clustertool(*command[1:], check=False).stderr
        finally:
            roll.send_signal(signal.SIGINT)
            roll.communicate()
    assert (roll.returncode, running(lab)) == (130, [new, old])
    assert slurm(lab, BUSY) in ("allocated|none", "mixed|none")

    first_boot = lab.wait_for_ssh(FREE)
    end_job(lab, job)
    lab.clustertool(*command[1:], "--check", "grep -q second /etc/motd")
    assert (running(lab), lab.wait_for_ssh(FREE)) == ([new, new], first_boot)
    assert (slurm(lab, FREE), slurm(lab, BUSY)) == ("drained|bad fan", "idle|none")

    back = cpushimage(lab, "--reboot", "--rolling", "-w", "@compute", f"compute@{old}")
    assert (back.returncode, running(lab)) == (0, [old, old]), back.stderr
    assert f"{BUSY}: rebooted into {old}" in back.stdout
    assert (slurm(lab, FREE), slurm(lab, BUSY)) == ("drained|bad fan", "idle|none")
    assert cpushimage(lab, "--unassign", ":0-1").returncode == 0
    assert lab.boot_state(BUSY).wanted == new
