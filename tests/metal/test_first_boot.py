"""From blank machines, one with a BIOS and one with UEFI and no iPXE ROM, to a job on both."""

import base64
import json
import shlex

import pytest

from tests.support.jobs import as_user, hop, running_job
from tests.support.metal import BOOT_SECONDS

BIOS, UEFI = NODES = "nid00001", "nid00002"
# Usage: SOURCE_PORT REQUEST. Prints all that the boot node's private channel says.
ASK = """\
import socket, sys
link = socket.socket()
link.settimeout(20)
link.setsockopt(socket.IPPROTO_IP, socket.IP_TTL, 255)
try:
    link.bind(("", int(sys.argv[1])))
    link.connect(("10.10.16.2", 612))
    link.sendall(sys.argv[2].encode() + b"\\n")
    sys.stdout.write(link.makefile(errors="replace").read())
except (PermissionError, ConnectionError):
    pass
"""


def ask(port, **request):
    return shlex.join(["python3", "-IS", "-c", ASK, str(port), json.dumps(request)])


@pytest.fixture(scope="module")
def first_job(metal):
    """Submitted while the machines are off, so it starts at the first moment that Slurm allows."""
    metal.power("off", "@compute", "--force")
    metal.ssh("sdb", f"scontrol update node={BIOS},{UEFI} state=down reason=off")
    facts = "$(hostname) $(stat -fc %T ~ /sys/fs/cgroup) $(cat /proc/self/cgroup)"
    script = f"test -e /run/clustertool/ready && echo {facts}"
    wrapped = shlex.quote(f"srun sh -c {shlex.quote(script)}")
    job = as_user(metal, "user1", f"sbatch --parsable -N2 -o first.out --wrap {wrapped}").stdout.strip()
    metal.power("on", "@compute")
    for node in NODES:
        metal.wait_for_ssh(node)
        metal.wait_for_stage(node, "ready")
    metal.wait_until(
        "login1", f"sacct -nXj {job} -o state | grep -E 'COMPLETED|FAILED'", timeout=BOOT_SECONDS
    )
    return job, as_user(metal, "user1", "cat first.out").stdout


def test_a_waiting_job_runs_on_both_with_home_on_nfs_and_in_a_v2_cgroup(metal, first_job):
    job, output = first_job
    lines = sorted(line.split() for line in output.splitlines())
    assert [line[:3] for line in lines] == [[node, "nfs", "cgroup2fs"] for node in NODES], output
    assert all(line[3].startswith("0::/") and f"/job_{job}/" in line[3] for line in lines)
    firmware = "test -d /sys/firmware/efi && echo uefi || echo bios"
    assert [metal.ssh(node, firmware).stdout for node in NODES] == ["bios\n", "uefi\n"]


def test_plan_finds_nothing_and_no_unit_failed(metal, first_job):
    metal.clustertool("plan")
    machine_ids = set()
    for node in NODES:
        state, machine_id = metal.ssh(
            node, "systemctl --failed --no-legend; echo; cat /etc/machine-id"
        ).stdout.split("\n", 1)
        assert state == ""
        machine_ids.add(machine_id)
        boot = metal.boot_state(node)
        assert boot.running == boot.wanted is not None
    assert len(machine_ids) == 2


def test_the_owner_of_a_job_gets_in_on_6999_and_can_fetch_no_secret(metal, first_job):
    def as_owner(command):
        done = hop(metal, "user1", UEFI, command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with running_job(metal, "user1", UEFI):
        assert as_owner("echo $SSH_CONNECTION").split()[3] == "6999"
        assert hop(metal, "user2", UEFI).returncode == 255
        attempts = [ask(900, ask="identity"), ask(0, ask="identity"), ask(0, ask="stage", stage="failed")]
        assert as_owner(" && ".join(attempts)) == ""
        assert as_owner("! grep -rlsI 'PRIVATE KEY' /etc /run /var/lib/clustertool") == ""
    assert metal.boot_state(UEFI).stage == "ready"


def test_root_on_a_node_gets_that_nodes_secrets_and_no_others(metal, first_job):
    # The lines after the first few hold the private half.
    keys = {node: metal.ssh(node, "sed -n 5p /etc/ssh/ssh_host_ed25519_key").stdout for node in NODES}
    answer = metal.ssh(BIOS, ask(900, ask="identity", name=UEFI)).stdout
    assert keys[BIOS] in answer
    assert keys[UEFI] not in answer
    assert metal.ssh("sdb", ask(900, ask="identity")).stdout == ""


def test_the_image_holds_no_secret(metal, first_job):
    munge_key = metal.ssh(BIOS, "base64 -w0 /etc/munge/munge.key").stdout
    size = len(base64.b64decode(munge_key))
    search = (
        "cd /run/initramfs/clustertool/lower && test -e etc/slurm/slurm.conf && "
        f"{{ grep -rlI 'PRIVATE KEY' etc var/lib/clustertool root; find etc/munge -type f; "
        f"find etc var/lib/clustertool -size {size}c -exec cmp -s /etc/munge/munge.key {{}} ';' -print; }}"
    )
    assert metal.ssh(BIOS, search).stdout == ""
