"""Real nodes have none of the packages that the lab's image brings."""

import pytest

from clustertool.lab import lifecycle
from tests.support.jobs import as_user, hop, running_job


@pytest.mark.slow
def test_freshly_installed_nodes_get_their_packages_in_a_working_order(own_lab):
    lab = own_lab("single")
    lab.edit(lambda file: file["users"]["staff1"].update(shell="/bin/zsh"))
    lab.edit(lambda file: file.update(lab={"nodes_per_range": "1"}))
    lifecycle.up(lab.cluster, {"debian13": {"systemd-timesyncd"}}, print)
    assert lab.ssh("node01", "dpkg -s munge", check=False).returncode == 1

    assert "remove package systemd-timesyncd" in lab.deploy().stdout
    lab.clustertool("plan")
    assert hop(lab, "staff1", "node01", "echo $ZSH_NAME").stdout == "zsh\n"
    assert as_user(lab, "user1", "srun hostname").stdout == "node01\n"
    with running_job(lab, "user1", "node01"):
        assert hop(lab, "user1", "node01").returncode == 0
