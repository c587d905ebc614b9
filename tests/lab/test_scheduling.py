"""Fair share, backfill, QOS, reservations and the PBS commands."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.jobs import as_user, clear_queue, job_field, sbatch, submit, wait_for_end

TEN_NODES = """
version: 1
name: ten
target: lab
lab: {nodes_per_range: 10}
networks: {compute: {subnet: 10.10.16.0/20}}
nodes:
  head: {groups: [boot, sdb, eslogin], addresses: {compute: 10.10.16.2}}
  n[01-10]: {groups: [compute], addresses: {compute: 10.10.17.1}}
users: {user1: {uid: 2001}}
slurm: {scheduling: {backfill_interval: 1}}
"""


@pytest.fixture
def idle(lab):
    yield lab
    clear_queue(lab)


def wait_for_state(lab, job, state):
    lab.wait_until(lab.cluster.groups["sdb"][0].name, f"squeue -hj {job} -o %T,%r | grep '^{state}'")


def priorities(lab, jobs):
    return [int(job_field(lab, job, "Q")) for job in jobs]


def test_backfill_starts_job_4_early_without_delaying_job_1(own_lab):
    lab = own_lab(text=TEN_NODES)
    lab.deploy()
    # Priority, minutes and nodes. The fifth would still hold a node when job 1's turn comes.
    example = [(20, 10, 6), (50, 30, 4), (40, 20, 4), (10, 10, 1), (15, 40, 1)]
    lab.ssh("head", "scontrol update partition=normal state=down")
    jobs = [submit(lab, "user1", f"--exclusive -t {time} -N {nodes}") for _, time, nodes in example]
    for job, (priority, _, _) in zip(jobs, example, strict=True):
        lab.ssh("head", f"scontrol update job {job} priority={priority}")
    lab.ssh("head", "scontrol update partition=normal state=up")
    one, two, three, four, five = jobs
    for job in (two, three, four):
        wait_for_state(lab, job, "RUNNING")
    assert "Scheduler=Backfill" in lab.ssh("head", f"scontrol show job {four}").stdout
    lab.wait_until("head", f"squeue -hj {five} -o %S | grep -v N/A")
    assert job_field(lab, one, "T") == job_field(lab, five, "T") == "PENDING"
    assert job_field(lab, four, "e") < job_field(lab, one, "S") == job_field(lab, three, "e")
    lab.ssh("head", f"scancel {four} {three}")
    wait_for_state(lab, one, "RUNNING")
    assert job_field(lab, five, "T") == "PENDING"


def test_an_account_over_its_share_ranks_lower(idle):
    lab = idle
    for heavy, light in (("physics", "chemistry"), ("chemistry", "physics")):
        lab.ssh("sdb", "sacctmgr -i modify account physics,chemistry set rawusage=0")
        as_user(lab, "staff1", f"srun -A {heavy} -N 2 --exclusive sleep 2")
        # Shares are worked out every five minutes, and as the controller starts.
        lab.ssh("sdb", "systemctl restart slurmctld")
        jobs = [submit(lab, "staff1", f"-A {account} --begin=now+3600") for account in (heavy, light)]
        over, under = priorities(lab, jobs)
        assert over < under
        clear_queue(lab)


def test_a_qos_raises_priority_for_its_accounts_within_its_limits(idle):
    lab = idle
    plain, high = priorities(
        lab, [submit(lab, "user1", f"--begin=now+3600 -t 5 {qos}") for qos in ("", "-q high")]
    )
    assert high > plain
    assert "Invalid qos" in sbatch(lab, "user2", "-q high -t 5", check=False).stderr
    assert "QOSMaxWall" in sbatch(lab, "user1", "-q high -t 5:00:00", check=False).stderr


def test_qos_and_reservations_follow_the_file(idle):
    lab = idle
    began = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M")

    def declare(qos, course):
        reservations = {
            "course": {"nodes": "nid00002", "start": began, "duration": "5:00:00", **course},
            "over": {"start": "2020-01-01T00:00", "duration": "60"},
            "weekly": {"nodes": "nid00001", "start": began, "duration": "10", "repeat": "weekly"},
        }
        return lab.edited(lambda file: file["slurm"].update(qos=qos, reservations=reservations))

    def accepted(flags):
        return {
            u for u in ("user1", "user2") if not sbatch(lab, u, f"-H -t 5 {flags}", check=False).returncode
        }

    try:
        with declare(
            {"high": {"users": ["user2"], "max_nodes": 1}, "low": {"max_nodes": 2048}}, {"users": ["user2"]}
        ):
            lab.deploy()
            assert (accepted("-q high"), accepted("-q high -N 2")) == ({"user2"}, set())
            assert (accepted("-q low"), accepted("--reservation=course")) == ({"user1", "user2"}, {"user2"})
            outsider = submit(lab, "user1", "-w nid00002 -t 5")
            wait_for_state(lab, submit(lab, "user2", "--reservation=course -t 5"), "RUNNING")
            assert job_field(lab, outsider, "T") == "PENDING"
            clear_queue(lab)
            lab.ssh(
                "sdb",
                "sacctmgr -i modify qos high set priority=7; scontrol update reservation=course users=user1",
            )
            plan = lab.clustertool("plan", check=False).stdout
            assert "priority=0 for the QOS high" in plan
            assert "Users=user2 for the reservation course" in plan
        with declare({"high": {"accounts": ["physics"]}}, {"accounts": ["physics"]}):
            lab.deploy()
            assert accepted("-q high -N 2") == accepted("--reservation=course") == {"user1"}
            assert accepted("-q low") == set()
    finally:
        clear_queue(lab)
        lab.deploy()
    assert (
        lab.ssh("sdb", "scontrol -o show reservation | cut -d' ' -f1").stdout
        == "ReservationName=maintenance\n"
    )
    lab.clustertool("plan")


def test_qsub_qstat_and_qdel(idle):
    lab = idle
    script = "#!/bin/sh\n#PBS -N old-habits\n#PBS -l walltime=00:10:00\nsleep 600\n"
    job = as_user(
        lab, "user1", "cat >job.pbs; qsub -o /dev/null -e /dev/null job.pbs; rm job.pbs", stdin=script
    )
    job = job.stdout.strip()
    wait_for_state(lab, job, "RUNNING")
    assert job_field(lab, job, "l") == "10:00"
    listed = as_user(lab, "user1", f"qstat {job}").stdout.splitlines()[-1].split()
    assert (listed[:3], listed[-2:]) == ([job, "old-habits", "user1"], ["R", "normal"])
    as_user(lab, "user1", f"qdel {job}")
    wait_for_end(lab, job)
