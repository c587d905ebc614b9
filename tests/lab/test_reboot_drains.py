"""What a reboot asks of the real Slurm. The reboots themselves are in tests/metal."""

import pytest

from clustertool.metal.reboot_slurm import REBOOTING, WAITING, Scheduler
from clustertool.workflows.changes import fleet_of
from tests.support.jobs import running_job

NODES = ONE, TWO = ["nid00001", "nid00002"]


@pytest.fixture
def scheduler(lab):
    with fleet_of(lab.cluster) as fleet:
        yield Scheduler(fleet, "sdb")
    for node in NODES:
        lab.ssh("sdb", f"scontrol update NodeName={node} State=RESUME", check=False)
        # Asked about one node, Slurm repeats the counts of its last full listing.
        lab.wait_until("sdb", f"sinfo -hN -o '%N %T' | grep -qx '{node} idle'")


@pytest.mark.slow
@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_only_our_drains_are_lifted(lab, scheduler, state):
    lab.ssh("sdb", f"scontrol update NodeName={ONE} State={state} Reason='fan [2] $x'")
    scheduler.drain(NODES, REBOOTING)
    started = scheduler.nodes()[ONE].started
    lab.ssh(ONE, "sleep 1; systemctl restart slurmd")
    lab.wait_until(
        "sdb", f"SLURM_TIME_FORMAT=%s scontrol show node {ONE} | grep -v ={started} | grep -q SlurmdStart"
    )
    assert scheduler.release(NODES) == []
    scheduler.resume(NODES)
    nodes = scheduler.nodes()
    assert (nodes[ONE].is_drained, nodes[ONE].reason, nodes[TWO].is_drained) == (True, "fan [2] $x", False)
    assert int(nodes[ONE].started) > int(started)


@pytest.mark.slow
def test_a_suspended_job_counts_and_cancel_undrains(lab, scheduler):
    with running_job(lab, "user1", ONE) as job:
        scheduler.drain(NODES, WAITING)
        assert [scheduler.nodes()[name].is_busy for name in NODES] == [True, False]
        lab.ssh("sdb", f"scontrol suspend {job}")
        assert scheduler.with_jobs() == {ONE}
        assert "undrained" in lab.clustertool("reboot", "--cancel", "@compute").stdout
        assert not any(node.is_drained for node in scheduler.nodes().values())
