"""`clustertool verify` passes on a healthy lab, and each built-in check names its own fault."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from tests.support.lab import PROGRAMS

NODE = "nid00001"
JOB_CHECKS = ["job_ssh_admits_owner", "job_ssh_refuses_others", "job"]
OURS = "squeue --noheader --format='%j %T' | grep clustertool-verify"


def problems(lab, *arguments):
    """{(check, outcome, nodes): cause} of a run that must not pass."""
    done = lab.clustertool("verify", "--json", *arguments, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    return {
        (result["check"], result["outcome"], result["nodes"]): result["detail"]
        for result in json.loads(done.stdout)["results"]
        if result["outcome"] not in ("passed", "skipped")
    }


@contextmanager
def broken(lab, node, damage, repair):
    try:
        lab.ssh(node, damage)
        yield
    finally:
        lab.ssh(node, repair)


def edited(lab, node, path, script, then="true"):
    damage = f"cp -p {path} /root/original && sed -i '{script}' {path} && {then}"
    return broken(lab, node, damage, f"cp -p /root/original {path} && rm /root/original && {then}")


@pytest.fixture(autouse=True)
def no_job_is_left(lab):
    yield
    lab.wait_until("sdb", f"! {OURS}", timeout=30)


@pytest.fixture
def full_node(lab):
    submit = f"cd / && sbatch --parsable --exclusive -w {NODE} -t 5 -o /dev/null --wrap 'sleep 300'"
    job = lab.ssh("login1", f'runuser -u user2 -- sh -c "{submit}"').stdout.strip()
    try:
        lab.wait_until("sdb", f"squeue -h -j {job} -t running | grep .")
        yield
    finally:
        lab.ssh("sdb", f"scancel {job}")
        lab.wait_until("sdb", f"sinfo -hN -o '%N %T' | grep -x '{NODE} idle'")


def test_a_healthy_lab_passes(lab, tmp_path):
    report = json.loads(lab.clustertool("verify", "--json", "--junit", tmp_path / "out.xml").stdout)
    passed = {each["check"]: each["nodes"] for each in report["results"] if each["outcome"] == "passed"}
    assert list(passed) == ["ssh", "routes", "munge", "clock", *JOB_CHECKS]
    assert passed["munge"] == passed["ssh"]
    assert not report["not_applicable"]
    assert len(ElementTree.parse(tmp_path / "out.xml").findall(".//testcase")) == 19


def test_a_missing_route_back(lab):
    with broken(lab, NODE, "ip route flush proto 199", "systemctl reload clustertool-routes"):
        found = problems(lab, "-k", "routes")
    assert list(found) == [("routes", "failed", "login1")]
    assert found["routes", "failed", "login1"].startswith(f"to {NODE} port 6818: ")


def test_another_munge_key(lab):
    with edited(lab, NODE, "/etc/munge/munge.key", "1s/^/x/", then="systemctl restart munge"):
        found = problems(lab, "-k", "munge")
    assert list(found) == [("munge", "failed", NODE)]
    assert "Invalid credential" in found["munge", "failed", NODE]


def test_a_wrong_clock(lab):
    """Containers share the host's clock, so `date` is replaced."""
    fake = (
        """printf '#!/bin/sh\\nexec /bin/date -d +30seconds "$@"' | install /dev/stdin /usr/local/bin/date"""
    )
    with broken(lab, NODE, fake, "rm /usr/local/bin/date"):
        found = problems(lab, "-k", "clock")
    assert found == {("clock", "failed", NODE): "about 30 s ahead of boot; the limit is 1 s"}


def test_a_node_that_takes_no_job(lab):
    update = f"scontrol update nodename={NODE} state="
    with broken(lab, "sdb", f"{update}drain reason=test", f"{update}undrain"):
        found = problems(lab, NODE, "-k", "job")
    assert "1 drained" in found.pop(("job", "failed", ""))
    assert list(found) == [(check, "not_tried", "") for check in JOB_CHECKS[:2]]


def test_a_job_that_slurm_refuses(lab):
    update = "scontrol update partitionname=normal state="
    with broken(lab, "sdb", f"{update}inactive", f"{update}up"):
        cause = problems(lab, "-k", "job")["job", "failed", ""]
    assert "partition" in cause


def test_a_job_sshd_that_admits_everyone(lab):
    with edited(lab, NODE, "/etc/pam.d/sshd-job", "s/pam_deny/pam_permit/"):
        found = problems(lab, NODE, "-k", "job")
    cause = f"user2 has no job there, but got in on port 6999 of {NODE}"
    assert found == {("job_ssh_refuses_others", "failed", ""): cause}


def test_a_job_sshd_whose_host_key_cannot_be_verified(lab):
    with edited(lab, "login1", "/etc/ssh/ssh_known_hosts", "/^@cert-authority/d"):
        found = problems(lab, NODE, "-k", "job")
    assert "Host key verification failed" in found.pop(("job_ssh_admits_owner", "failed", ""))
    assert list(found) == [("job_ssh_refuses_others", "not_tried", "")]


def test_a_full_cluster_is_no_pass(lab, full_node):
    found = problems(lab, NODE, "-k", "job")
    assert list(found) == [(check, "not_tried", "") for check in JOB_CHECKS]
    assert all("the cluster is full" in cause for cause in found.values())


@contextmanager
def verifying(lab):
    command = [PROGRAMS / "clustertool", "verify", NODE, "-k", "job"]
    with subprocess.Popen(command, env=lab.env, start_new_session=True) as process:
        yield process


def test_ctrl_c_cancels_a_queued_job(lab, full_node):
    with verifying(lab) as process:
        lab.wait_until("sdb", f"{OURS} | grep PENDING")
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 130
    assert not lab.ssh("sdb", OURS, check=False).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_running_job_ends_with_verify(lab, number):
    stall = "printf '#!/bin/sh\\ntouch /tmp/stalled; sleep 40' | install /dev/stdin /usr/local/bin/ssh"
    with broken(lab, "login1", stall, "rm -f /usr/local/bin/ssh /tmp/stalled"), verifying(lab) as process:
        lab.wait_until("login1", "test -e /tmp/stalled")
        lab.ssh("sdb", f"{OURS} | grep RUNNING")
        os.killpg(process.pid, number)
        lab.wait_until("sdb", f"! {OURS}", timeout=20)
