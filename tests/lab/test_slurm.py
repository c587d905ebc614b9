"""The slurm section, as the real Slurm understands it."""

import pytest

from tests.support.jobs import as_user, running_job, wait_for_end
from tests.support.lab import Lab

GPU_CLUSTER = """
version: 1
name: gpus
target: hardware
networks: {compute: {subnet: 10.1.0.0/16}}
nodes:
  head: {groups: [boot, sdb, eslogin], addresses: {compute: 10.1.0.1}}
  g[01-04]: {groups: [compute], addresses: {compute: 10.1.1.1}, gpus: ["a100:2", "t4:1"]}
  g[007-009]: {groups: [compute], addresses: {compute: 10.1.2.1}}
"""


def without_compute_nodes(file):
    file["nodes"]["nid[00001-00002]"]["groups"] = ["eslogin"]
    file["jails"] = {}


def associations(lab):
    return set(
        lab.ssh("sdb", "sacctmgr -nP show association format=account,user,parentname,share").stdout.split()
    )


def test_partitions_topology_hooks_and_raw_settings(lab):
    hooks = {"b.sh": "echo first >/run/hook", "a.sh": "#!/bin/bash\ndate +second >>/run/hook"}
    for name, text in {**hooks, "end.sh": "echo end $SLURM_JOB_USER >>/run/hook"}.items():
        (lab.folder / name).write_text(text + "\n")

    def change(file):
        file["groups"] = {"compute": {"switch": "leaf1"}, "unused": {}}
        file["slurm"] |= {
            "policy": False,
            "partitions": {
                "empty": {"nodes": "@unused"},
                "short": {"nodes": "nid00001", "max_time": "12:00:00", "default": True},
                "normal": {"settings": {"PriorityTier": 5}},
            },
            "switches": {"spine": ["leaf1"]},
            "prolog": list(hooks),
            "epilog": ["end.sh"],
            "settings": {"returntoservice": 1},
        }

    try:
        with running_job(lab, "user2", "nid00002") as survivor, lab.edited(change):
            lab.deploy()
            summary = lab.wait_until("login1", "sinfo -h -o '%P %l %D'").stdout.splitlines()
            assert summary == ["empty infinite 0", "short* 12:00:00 1", "normal infinite 2"]
            shown = as_user(lab, "user1", "scontrol show topology; scontrol show config").stdout
            assert "SwitchName=spine Level=1 LinkSpeed=1 Nodes=nid[00001-00002] Switches=leaf1" in shown
            assert "ReturnToService = 1" in " ".join(shown.split())
            wait_for_end(lab, as_user(lab, "user1", "srun printenv SLURM_JOB_ID").stdout.strip())
            assert lab.ssh("nid00001", "cat /run/hook").stdout == "first\nsecond\nend user1\n"
            assert as_user(lab, "user2", f"squeue -hj {survivor} -o %T").stdout == "RUNNING\n"
    finally:
        lab.deploy()


@pytest.mark.parametrize("setting", [{"NoSuchSetting": "1"}, {"KillWait": "soon"}])
def test_a_setting_that_slurm_refuses_reaches_no_node(lab, setting):
    with lab.edited(lambda file: file["slurm"].update(settings=setting)):
        refused = lab.clustertool("deploy", "--yes", check=False)
    assert refused.returncode == 1
    assert (
        next(iter(setting)) in refused.stderr.partition("Failed")[2] + refused.stdout.partition("Failed")[2]
    )
    lab.clustertool("plan")


def test_slurmd_finds_the_declared_gpus(lab, tmp_path):
    Lab.from_text(GPU_CLUSTER, tmp_path).clustertool("render", "g02", "--out", "out")
    lab.ssh(
        "nid00001",
        "mkdir -p /run/gpus && cd /dev && ln -s null nvidia0 && ln -s zero nvidia1 && ln -s full nvidia2",
    )
    try:
        for file in (tmp_path / "out/g02/etc/slurm").iterdir():
            lab.ssh("nid00001", f"cat >/run/gpus/{file.name}", stdin=file.read_text())
        found = lab.ssh("nid00001", "slurmd -G -N g02 -f /run/gpus/slurm.conf 2>&1").stdout
    finally:
        lab.ssh("nid00001", "rm -r /run/gpus /dev/nvidia?")
    assert "Type=a100 Count=2" in found
    assert "Type=t4 Count=1" in found


def test_accounts_changed_by_hand_are_put_right_and_others_left(lab):
    declared = associations(lab)
    lab.ssh(
        "sdb",
        """set -e
        sacctmgr -i add account legacy
        sacctmgr -i add user user1 account=legacy
        sacctmgr -i modify user user1 set defaultaccount=legacy
        sacctmgr -i modify account physics set parent=legacy
        sacctmgr -i modify account physics set description=other
        sacctmgr -i delete user staff1 account=chemistry""",
    )
    plan = lab.clustertool("plan", check=False).stdout
    lab.deploy()
    try:
        for step in (
            "move physics",
            "description of physics",
            "add staff1 to chemistry",
            "default account of user1",
        ):
            assert step in plan
        assert associations(lab) == declared | {"legacy||root|1", "legacy|user1||1"}
        assert as_user(lab, "user1", "srun printenv SLURM_JOB_ACCOUNT").stdout == "physics\n"
    finally:
        lab.ssh("sdb", "sacctmgr -i delete account legacy")


def test_a_job_is_held_to_its_memory(lab):
    limit = r"""
        job() { sed -n "s/^[0-9]*:$1://; T; s,/step_.*,,p" /proc/self/cgroup; }
        cat /sys/fs/cgroup/memory$(job memory)/memory.limit_in_bytes || cat /sys/fs/cgroup$(job)/memory.max
    """
    assert as_user(lab, "user1", "srun --mem 100 sh", stdin=limit).stdout == f"{100 << 20}\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda file: file["slurm"].update(partitions={"renamed": {}}, policy=False),
            "partition normal still has jobs",
        ),
        (
            without_compute_nodes,
            "nid00001 still has jobs",
        ),
    ],
)
def test_a_change_that_would_kill_a_job_is_refused(lab, change, message):
    with running_job(lab, "user1", "nid00001") as job:
        with lab.edited(change):
            refused = lab.clustertool("deploy", "--yes", "sdb", "--roles", "slurm_config", check=False)
        assert (refused.returncode, message in refused.stdout + refused.stderr) == (1, True)
        assert as_user(lab, "user1", f"squeue -hj {job} -o %T").stdout == "RUNNING\n"
    lab.clustertool("plan")


def test_other_cores_under_a_job_and_a_silent_controller_are_refused(lab):
    losses = "/usr/local/libexec/clustertool/slurm-losses"
    lab.ssh("sdb", "sed 's/Sockets=[0-9]*/Sockets=64/' /etc/slurm/slurm.conf >/run/other.conf")
    lab.ssh("sdb", f"{losses} /run/other.conf")
    with running_job(lab, "user1", "nid00001"):
        lab.ssh("sdb", f"{losses} /etc/slurm/slurm.conf")
        assert (
            "nid00001 still has jobs, and would go"
            in lab.ssh("sdb", f"{losses} /run/other.conf", check=False).stderr
        )
    lab.ssh(
        "sdb", "{ cat /etc/slurm/slurm.conf; echo SlurmctldPort=1; echo MessageTimeout=1; } >/run/other.conf"
    )
    silent = lab.ssh("sdb", f"SLURM_CONF=/run/other.conf {losses} /etc/slurm/slurm.conf", check=False)
    assert (silent.returncode, "squeue failed" in silent.stderr) == (1, True)
