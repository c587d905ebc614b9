"""Drift, removal, lockouts and rollback on nodes with systemd and Slurm."""

import json
import random
import shutil
import subprocess
import time

import pytest

from clustertool.secrets.vault import Vault
from tests.support.jobs import as_user, end_job, hop, start_job, wait_for_end
from tests.support.lab import PROGRAMS

NODE = "nid00001"
DAEMON = """
files:
  /etc/trial.conf: {{content: "{}", restart: trial}}
  /etc/systemd/system/trial.service:
    content: |
      [Service]
      ExecStart=/bin/sh -c 'cp /etc/trial.conf /run/trial.loaded; exec sleep infinity'
      [Install]
      WantedBy=multi-user.target
    restart: trial
services: {{trial: running}}
"""
FIREWALL = """
files:
  /etc/trial.nft:
    content: "table ip trial {{ chain c {{ type filter hook {}; }}; }}\\n"
    guard: true
    run: nft delete table ip trial; [ ! -e /etc/trial.nft ] || nft -f /etc/trial.nft
"""


@pytest.fixture
def trial(lab):
    """`trial(state, group)` gives a group a role of that description. Everything is put back afterwards."""
    original, folder = lab.file.read_bytes(), lab.folder / "roles" / "trial"

    def describe(state, group="compute"):
        folder.mkdir(exist_ok=True)
        (folder / "state.yml").write_text(state)
        lab.edit(lambda file: file["roles"].update({group: ["trial", *["motd"] * (group == "compute")]}))

    lab.edit(lambda file: file.update(deploy={"confirm_timeout": "10", "connect_timeout": "3"}))
    yield describe
    lab.file.write_bytes(original)
    shutil.rmtree(folder, ignore_errors=True)
    lab.deploy()


def planned(lab, status=3):
    done = lab.clustertool("plan", "--json", check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def headlines(report):
    changes = report["changes"]
    return {(each["nodes"], item["summary"], item["subject"]) for each in changes for item in each["items"]}


def test_a_second_deploy_changes_nothing(lab):
    assert "Nothing to change" in lab.deploy().stdout
    assert planned(lab, status=0)["changes"] == []


def test_stopped_units_and_removed_packages_are_found_and_mended(lab):
    lab.ssh(NODE, "systemctl disable --now slurmd")
    lab.ssh("login1", "dpkg --remove chrony")
    found = headlines(planned(lab))
    assert {(NODE, "enable and start", "slurmd"), ("login1", "install", "chrony")} <= found
    lab.deploy()
    assert lab.ssh("login1", "systemctl is-active chrony").stdout == "active\n"
    assert as_user(lab, "user1", f"srun -w {NODE} hostname").stdout == f"{NODE}\n"


def test_a_service_is_restarted_for_its_file_and_stopped_when_it_leaves(lab, trial):
    trial(DAEMON.format("one"))
    lab.deploy()
    trial(DAEMON.format("two"))
    assert ("nid[00001-00002]", "restart", "trial") in headlines(planned(lab))
    lab.deploy()
    assert lab.ssh(NODE, "cat /run/trial.loaded").stdout == "two"
    trial("")
    lab.deploy()
    left = "systemctl is-active trial; find /etc -name 'trial*'"
    assert lab.ssh(NODE, left).stdout == "inactive\n"


def test_a_daemon_that_dies_on_its_new_file_stops_the_rollout(lab, trial):
    trial(DAEMON.format("x").replace("exec sleep infinity", "echo cannot bind; sleep 0.1; exit 1"))
    failed = lab.clustertool("deploy", "--yes", check=False)
    assert (failed.returncode, f"Failed: {NODE}, role trial" in failed.stderr) == (1, True)
    assert "cannot bind" in failed.stderr
    assert lab.ssh("nid00002", "test -e /etc/trial.conf", check=False).returncode == 1


def test_a_unit_that_a_bad_file_brought_down_comes_back_with_the_rollback(lab, trial):
    role = "files: {{/etc/default/munge: {{content: '{}', restart: munge}}}}"
    trial(role.format("OPTIONS="), "eslogin")
    lab.deploy()
    trial(role.format("OPTIONS=--no-such-option"), "eslogin")
    assert "could not restart munge" in lab.clustertool("deploy", "--yes", check=False).stderr
    lab.clustertool("rollback", "--yes")
    assert lab.ssh("login1", "systemctl is-active munge").stdout == "active\n"


def test_a_file_that_sshd_refuses_reaches_no_node(lab, trial):
    lab.edit(lambda file: file.update(ssh={"settings": {"NoSuchSetting": "yes"}}))
    assert "Bad configuration option" in lab.clustertool("deploy", "--yes", check=False).stderr
    assert lab.ssh("boot", "grep -r NoSuchSetting /etc/ssh", check=False).returncode == 1


def test_an_sshd_setting_that_locks_the_admin_out_is_undone(lab, trial):
    lab.edit(lambda file: file.update(ssh={"settings": {"PermitRootLogin": "no"}}))
    failed = lab.clustertool("deploy", "--yes", check=False)
    assert (failed.returncode, "can be reached again" in failed.stderr) == (1, True), failed.stderr
    for node in lab.cluster.nodes:
        assert "permitrootlogin no" not in lab.ssh(node, "sshd -T").stdout


def test_a_firewall_rule_that_cuts_every_connection_is_undone_unaided(lab, trial):
    trial(FIREWALL.format("input priority 0; tcp dport 22 drop"))
    deploy = start_deploy(lab)
    for line in deploy.stderr:
        if "trial on" in line:
            break
    while lab.ssh(NODE, "true", check=False, options=["-oConnectTimeout=1"]).returncode == 0:
        assert deploy.poll() is None
    deploy.kill()
    deploy.communicate()
    lab.wait_until(NODE, "test ! -e /etc/trial.nft && ! nft list table ip trial")


def test_a_boot_node_that_cuts_off_the_nodes_behind_it_is_undone(lab, trial):
    trial(FIREWALL.format("output priority 0; ip daddr 10.10.17.0/24 tcp dport 22 reject"), "boot")
    failed = lab.clustertool("deploy", "boot", "--yes", check=False)
    assert "could not be reached through it" in failed.stderr
    lab.ssh(NODE, "true")


@pytest.mark.slow
def test_a_node_rebooted_during_a_lockout_undoes_it_as_it_starts(lab, trial):
    settings = {"ssh": {"settings": {"PermitRootLogin": "no"}}, "deploy": {"confirm_timeout": "600"}}
    lab.edit(lambda file: file.update(settings))
    deploy = start_deploy(lab, "login1")
    while lab.ssh("login1", "true", check=False).returncode == 0:
        assert deploy.poll() is None
    deploy.kill()
    deploy.communicate()
    lab.clustertool("lab", "restart", "login1")
    lab.wait_until("login1", "! ls /etc/systemd/system | grep clustertool-guard", timeout=30)


def test_a_job_runs_through_a_slurm_change_a_new_node_and_a_rollback(lab, trial):
    lab.deploy()
    script = "until [ -e release ]; do sleep 0.2; done; rm release; srun true"
    job = as_user(lab, "user1", f"sbatch --parsable -o /dev/null -w {NODE} --wrap '{script}'").stdout.strip()
    lab.wait_until(NODE, "pgrep -u user1 sleep")

    def grow(file):
        file["slurm"]["settings"] = {"MaxArraySize": "4321"}
        file["nodes"]["aaa1"] = {"groups": ["compute"], "addresses": {"compute": "10.10.18.1"}}

    lab.edit(grow)
    lab.up()
    report = planned(lab)
    assert ("sdb", "restart", "slurmctld") in headlines(report)
    assert [(each["id"], each["user"]) for each in report["jobs"]] == [(job, "user1")]
    lab.deploy()
    assert "4321" in lab.ssh("login1", "scontrol show config | grep MaxArraySize").stdout
    assert as_user(lab, "user2", "srun -w aaa1 hostname").stdout == "aaa1\n"
    lab.clustertool("rollback", "--yes")
    assert "4321" not in lab.ssh("login1", "scontrol show config | grep MaxArraySize").stdout
    assert hop(lab, "user1", NODE, "touch release").returncode == 0
    wait_for_end(lab, job)
    lab.wait_until("login1", f"sacct -nXP -j {job} -o state,exitcode | grep -x 'COMPLETED|0:0'", timeout=20)


def start_deploy(lab, *nodes):
    command = [PROGRAMS / "clustertool", "deploy", "--yes", *nodes]
    return subprocess.Popen(
        command, env=lab.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.slow
def test_a_deploy_killed_at_ten_random_points_is_completed_by_the_next(lab, trial):
    def change(number):
        trial(DAEMON.format(number))
        lab.edit(lambda file: file["slurm"].update(settings={"MaxArraySize": str(2000 + number)}))
        lab.edit(lambda file: file.update(ssh={"settings": {"MaxAuthTries": str(10 + number)}}))

    change(99)
    started = time.monotonic()
    lab.deploy()
    duration, chance = time.monotonic() - started, random.Random(9)
    for number in range(10):
        change(number)
        deploy = start_deploy(lab)
        time.sleep(duration * (number + chance.random()) / 10)
        deploy.kill()
        deploy.communicate()
        lab.deploy()
        assert planned(lab, status=0)["warnings"] == []
        for node in ("nid00001", "nid00002"):
            assert lab.ssh(node, "cat /run/trial.loaded").stdout == str(number)
        assert str(2000 + number) in lab.ssh("login1", "scontrol show config | grep MaxArraySize").stdout


def test_no_secret_is_in_any_output_log_or_history(lab, tmp_path):
    spoil = "echo '#' >>/etc/slurm/slurmdbd.conf; chmod 644 /etc/clustertool/slurm-database"
    lab.ssh("sdb", f"{spoil}; mariadb -e 'DROP USER slurm@localhost'")
    lab.ssh(NODE, "echo >>/etc/munge/munge.key; echo >>/etc/ssh/ssh_host_ed25519_key")
    commands = ["plan --full", "plan --json --full", "deploy --yes --full", "history --json", "show --json"]
    runs = [
        lab.clustertool(*command.split(), check=False) for command in (*commands, f"render --out {tmp_path}")
    ]
    assert [run.returncode for run in runs] == [3, 3, 0, 0, 0, 0]
    texts = [(run.stdout + run.stderr).encode() for run in runs]
    texts += [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink()]
    kept = "find /var/log /var/lib/clustertool/cluster /var/lib/clustertool/node/journal.json -type f"
    for node in lab.cluster.nodes:
        command = f"journalctl -o export; cat /proc/*/cmdline; {kept} -exec gzip -dcf {{}} +"
        texts.append(subprocess.run(lab.ssh_command(node, command), capture_output=True).stdout)
    assert b"slurmdbd" in texts[-4]

    secrets = Vault(lab.cluster).read()
    assert {"munge_key", "database_password", f"host_key/{NODE}", "root_key"} <= set(secrets)
    for name, value in secrets.items():
        # The start of a key file holds only its type and public half.
        parts = value.splitlines()[4:5] if value.startswith(b"-----") else [value, value.hex().encode()]
        assert not any(part in text for part in parts for text in texts), name


@pytest.mark.slow
def test_a_running_cluster_is_taken_over_with_all_that_it_had(lab):
    """Forgets everything that deploys have kept, so that what runs is a stranger's cluster."""
    job = as_user(lab, "user1", "sbatch --parsable --wait -o /dev/null --wrap true").stdout.strip()
    lab.ssh(
        "sdb",
        "systemctl stop slurmctld && mv /var/lib/slurm/slurmctld /var/spool/ours && "
        "sed -i 's|^StateSaveLocation=.*|StateSaveLocation=/var/spool/ours|' /etc/slurm/slurm.conf && "
        "systemctl start slurmctld",
    )
    held = as_user(lab, "user1", "sbatch --parsable --hold --wrap true").stdout.strip()
    running = start_job(lab, "user2", NODE)
    lab.ssh("sdb", "sed -i '1s/.*/PrivateData=usage/' /etc/slurm/slurmdbd.conf")
    identity = "md5sum /etc/munge/munge.key /etc/ssh/ssh_host_ed25519_key; id slurm; id user1"
    before = [lab.ssh(node, identity).stdout for node in lab.cluster.nodes]
    secrets = Vault(lab.cluster).read()
    for name in ("secrets.vault", "vault.key", "records.json", "last-deploy"):
        (lab.cluster.state_dir / name).unlink()
    lab.ssh("boot", "rm -r /var/lib/clustertool/cluster")

    assert "sets PrivateData" in lab.clustertool("deploy", "--yes", check=False).stderr
    lab.ssh("sdb", "sed -i 1d /etc/slurm/slurmdbd.conf")
    lab.deploy()
    assert Vault(lab.cluster).read() == secrets
    assert [lab.ssh(node, identity).stdout for node in lab.cluster.nodes] == before
    assert "/var/spool/ours" in lab.ssh("login1", "scontrol show config | grep StateSaveLocation").stdout
    assert as_user(lab, "user1", f"squeue -hj {held} -o %T; scancel {held}").stdout == "PENDING\n"
    assert lab.ssh("login1", f"sacct -nXP -j {job} -o state").stdout == "COMPLETED\n"
    assert as_user(lab, "user2", f"squeue -hj {running} -o %T").stdout == "RUNNING\n"
    end_job(lab, running)
