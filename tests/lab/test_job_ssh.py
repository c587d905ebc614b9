"""Who gets into a compute node, and what is left when a job ends."""

import subprocess

import pytest

from tests.support.jobs import STRICT_SSH, as_user, end_job, hop, running_job, wait_for_end

NODE = "nid00001"
HOOKS = "/usr/local/libexec/clustertool"
# Needs a second to save its work after SIGTERM.
TIDY = """#!/bin/sh
trap 'sleep 1; echo saved >"$1"; exit' TERM
: >"$1"
while :; do sleep 1 & wait; done
"""


def processes(lab, user):
    return lab.ssh(NODE, f"ps -u {user} -o args=", check=False).stdout


def leave(command):
    return f"setsid {command} </dev/null >/dev/null 2>&1 &"


@pytest.fixture
def tidy(lab):
    as_user(lab, "user1", "cat >tidy && chmod +x tidy", stdin=TIDY)
    yield leave("./tidy result") + " until [ -e result ]; do sleep 0.1; done"
    as_user(lab, "user1", "rm -f tidy result")


def test_owner_is_let_in_job_after_job_with_a_new_key_each_time(lab):
    keys = set()
    for _ in range(2):
        with running_job(lab, "user1", NODE) as job:
            session = hop(lab, "user1", NODE, "echo $SSH_CONNECTION; cat /proc/self/cgroup")
            source, _, _, port = session.stdout.split()[:4]
            assert (source, port, session.stderr) == ("10.10.16.2", "6999", "")
            assert f"job_{job}/step_extern" in session.stdout
            keys.add(lab.ssh(NODE, "cat /run/sshd-job/host_key.pub").stdout)
        assert hop(lab, "user1", NODE).returncode == 255
        assert lab.ssh(NODE, "ss -Hltn sport = :6999; ls -d /run/sshd-job", check=False).stdout == ""
    assert len(keys) == 2


def test_everyone_but_the_owner_and_admins_is_refused(lab):
    with running_job(lab, "user1", NODE):
        assert "no active jobs" in hop(lab, "user2", NODE).stderr
        admitted = {
            (user, port)
            for user in ("user1", "user2", "staff1")
            for port in (22, 6999)
            if hop(lab, user, NODE, flags=f"-p {port}").returncode == 0
        }
        assert admitted == {("user1", 6999), ("staff1", 22), ("staff1", 6999)}
        assert hop(lab, "user2", NODE, flags="-l user1").returncode == 255
        assert hop(lab, "user1", "nid00002").returncode == 255


def test_admins_and_login_nodes_need_no_job(lab):
    for node in ("boot", "sdb", NODE):
        assert hop(lab, "staff1", node, "sudo -n whoami").stdout == "root\n"
        assert hop(lab, "user1", node, flags="-p 22").returncode == 255
    assert hop(lab, "user1", "login1").returncode == 0
    for node in lab.cluster.nodes:
        assert lab.ssh("boot", f"{STRICT_SSH} {node} hostname").stdout == f"{node}\n"


def test_an_undeclared_member_of_sudo_is_an_admin(lab):
    try:
        for node in ("login1", NODE):
            lab.ssh(node, "useradd -M -u 3900 -G sudo -d / oldadmin")
        entered = lab.ssh("login1", f"runuser -u oldadmin -- {STRICT_SSH} {NODE} 'echo $SSH_CONNECTION'")
        assert entered.stdout.split()[3] == "22"
    finally:
        for node in ("login1", NODE):
            lab.ssh(node, "userdel -f oldadmin", check=False)


def test_refused_logins_through_nat_do_not_shut_out_the_rest(lab):
    with running_job(lab, "user1", NODE):
        attempt = f"{STRICT_SSH} -l user1 -p $port {NODE} true 2>&1"
        errors = as_user(
            lab, "user2", f"for port in 22 6999; do for i in $(seq 20); do {attempt}; done; done", check=False
        )
        assert errors.stdout.count("Permission denied") == 40
        assert hop(lab, "user1", NODE).returncode == 0
        assert hop(lab, "staff1", NODE).returncode == 0


def test_a_compute_node_holds_no_key_that_vouches_for_another(lab):
    forge = """
        set -e; cd "$(mktemp -d)"; trap 'rm -r "$PWD"' EXIT
        for key in $(grep -rls 'PRIVATE KEY' /etc /root /run /var/lib/clustertool); do
            ssh-keygen -y -f "$key" 2>/dev/null | cut -d' ' -f2
        done >held
        grep -hFf held /etc/ssh/ssh_known_hosts /etc/ssh/clustertool_keys/root
    """
    with running_job(lab, "user1", NODE):
        trusted = lab.ssh(NODE, forge).stdout.replace("@cert-authority ", "").splitlines()
    names = {
        name.removesuffix(":6999").strip("[]") for line in trusted for name in line.split()[0].split(",")
    }
    assert names == {NODE, f"{NODE}-compute", "10.10.17.1"}


def test_a_process_left_through_ssh_gets_its_grace(lab, tidy):
    with running_job(lab, "user1", NODE):
        assert hop(lab, "user1", NODE, tidy).returncode == 0
        assert "tidy" in processes(lab, "user1")
    assert as_user(lab, "user1", "cat result").stdout == "saved\n"
    assert processes(lab, "user1") == ""


@pytest.mark.parametrize("launch", ["sbatch --parsable -o /dev/null --wrap", "srun sh -c"])
def test_a_process_left_by_a_script_gets_its_grace(lab, tidy, launch):
    job = as_user(lab, "user1", f"{launch} '{tidy}; echo $SLURM_JOB_ID'").stdout.strip()
    wait_for_end(lab, job)
    assert as_user(lab, "user1", "cat result").stdout == "saved\n"


def test_a_process_that_ignores_sigterm_does_not_outlive_its_job(lab):
    with running_job(lab, "user1", NODE):
        hop(lab, "user1", NODE, "trap '' TERM HUP; " + leave("sleep 1000"))
        assert "sleep 1000" in processes(lab, "user1")
    assert processes(lab, "user1") == ""
    # Asked about one node, slurmctld repeats the CPU counts of its last full listing, however old.
    lab.wait_until("login1", f"sinfo -hN -o '%N %T' | grep -x '{NODE} idle'", timeout=10)


def test_the_end_of_one_users_job_leaves_the_others_ssh(lab):
    with running_job(lab, "user1", NODE) as first, running_job(lab, "user2", NODE):
        hop(lab, "user1", NODE, leave("sleep 1001"))
        command = lab.ssh_command("login1", f"{STRICT_SSH} {NODE} 'echo in; cat'", "user2")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
            assert session.stdout.readline() == "in\n"
            end_job(lab, first)
            assert session.communicate("still here\n")[0] == "still here\n"
        assert processes(lab, "user1") == ""
        assert hop(lab, "user1", NODE).returncode == 255
        assert hop(lab, "user2", NODE).returncode == 0


def test_only_the_ending_jobs_processes_die_even_if_squeue_fails(lab):
    lab.ssh(NODE, "mv /usr/bin/squeue /usr/bin/squeue.away")
    try:
        hop(lab, "staff1", NODE, leave("sleep 1002"))
        with running_job(lab, "user1", NODE):
            hop(lab, "user1", NODE, leave("sleep 1003"))
            with running_job(lab, "user1", NODE) as second:
                as_user(lab, "user1", leave(f"srun --jobid {second} sleep 1004"))
                lab.wait_until(NODE, "ps -u user1 -o args= | grep -q 'sleep 1004'")
            assert processes(lab, "user1") == "sleep 1003\n"
            assert hop(lab, "user1", NODE).returncode == 0
        assert "sleep 1002" in processes(lab, "staff1")
    finally:
        lab.ssh(NODE, "mv /usr/bin/squeue.away /usr/bin/squeue; kill $(ps -u staff1 -o pid=)", check=False)


def test_prolog_and_epilog_need_no_environment(lab):
    listeners = "ss -Hltn4 sport = :6999 | wc -l"
    hooks = [f"env -i SLURM_JOB_ID=999999 {HOOKS}/{hook} && {listeners}" for hook in ("prolog", "epilog")]
    assert lab.ssh(NODE, "; ".join(hooks)).stdout.split() == ["1", "0"]
