"""Debian 12 differs where it matters: Slurm 22.05, and an OpenSSH that has no PAMServiceName."""

import pytest

from tests.support.jobs import as_user, hop, running_job

LEAVE = """
setsid sh -c 'trap "sleep 1; echo saved >result; exit" TERM; : >result; sleep 99 & wait' &>/dev/null &
until [ -e result ]; do sleep 0.1; done"""


@pytest.mark.slow
def test_debian12_runs_jobs_and_guards_their_nodes(own_lab):
    lab = own_lab("single")
    lab.edit(lambda file: file.update(groups={"boot": {"os": "debian12"}, "compute": {"os": "debian12"}}))
    lab.deploy()
    lab.clustertool("plan")
    assert as_user(lab, "user1", "srun -N 2 hostname | sort").stdout.split() == ["node01", "node02"]
    with running_job(lab, "user1", "node01"):
        assert hop(lab, "user1", "node01", LEAVE).returncode == 0
        assert hop(lab, "user1", "node01", flags="-p 22").returncode == 255
        assert "no active jobs" in hop(lab, "user2", "node01").stderr
    assert as_user(lab, "user1", "cat result").stdout == "saved\n"
