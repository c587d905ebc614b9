"""The C3 commands against the deployed lab: from the controller, and on its own nodes."""

import subprocess

import pytest

from tests.support.c3 import PROGRAMS


@pytest.fixture
def compute(lab):
    return [node.name for node in lab.cluster.groups["compute"]]


@pytest.fixture
def c3(lab):
    def run(name, *arguments, status=0):
        done = subprocess.run(
            [PROGRAMS / name, *arguments],
            env=lab.env | {"C3_CONF": ""},
            cwd=lab.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def hostnames(names):
    return "".join(f"compute {name}: {name}\n" for name in names)


def test_from_the_controller(lab, c3, compute, tmp_path):
    assert c3("cexec", "-p", "hostname") == hostnames(compute)
    (tmp_path / "note").write_text("pushed")
    c3("cpush", tmp_path / "note", "/tmp/c3-note")
    assert lab.ssh(compute[-1], "cat /tmp/c3-note").stdout == "pushed"
    c3("crm", "/tmp/c3-note")


def test_on_the_boot_node(lab, compute):
    assert lab.ssh("boot", "cexec -p hostname").stdout == hostnames(compute)
    lab.ssh("boot", "cpush /etc/c3.conf /tmp/c3-copy")
    assert lab.ssh(compute[-1], "cat /tmp/c3-copy").stdout == lab.ssh("boot", "cat /etc/c3.conf").stdout
    lab.ssh("boot", "crm /tmp/c3-copy")


def test_an_admin_on_a_login_node(lab, compute):
    admin = next(name for name, user in lab.cluster.users.items() if user.admin)
    login = lab.cluster.groups["eslogin"][0].name
    assert lab.ssh(login, "cexec -p hostname", admin).stdout == hostnames(compute)
    assert lab.ssh(login, "cexec -p --head hostname", admin).stdout == "compute boot: boot\n"


def test_the_boot_node_is_a_gateway(c3, compute):
    assert c3("cexec", "-p", "--gateways", "boot", "hostname") == hostnames(compute)


def test_the_nodes_of_a_job(lab, c3, compute):
    sdb = lab.cluster.groups["sdb"][0].name
    job = lab.ssh(sdb, f"sbatch --parsable -o /dev/null -w {compute[-1]} --wrap 'sleep 300'").stdout.strip()
    try:
        lab.wait_until(sdb, f"squeue -hj {job} -t running | grep -q .")
        assert c3("cexec", "-p", "-w", f"@job:{job}", "hostname") == hostnames(compute[-1:])
        others = lab.ssh("boot", f"cexec -p -w '@compute!@job:{job}' hostname").stdout
        assert others == hostnames(compute[:-1])
    finally:
        lab.ssh(sdb, f"scancel {job}")
    assert "Invalid job id" in c3("cexec", "-w", "@compute!@job:999999", "true", status=1)


def test_the_nodes_in_a_state(lab, c3, compute):
    sdb = lab.cluster.groups["sdb"][0].name
    lab.ssh(sdb, f"scontrol update node={compute[0]} state=drain reason=test")
    try:
        assert c3("cexec", "-p", "-w", "@state:drain", "hostname") == hostnames(compute[:1])
    finally:
        lab.ssh(sdb, f"scontrol update node={compute[0]} state=resume")
    assert "@state:nonsense" in c3("cexec", "-w", "@compute!@state:nonsense", "true", status=1)
