testinfra_hosts = ["login1"]


def test_compute_nodes_lie_behind_boot_and_slurm_does_not(host):
    assert "via 10.10.1.2 " in host.check_output("ip route get 10.10.17.1")
    assert "via 10.10.1.3 " in host.check_output("ip route get 10.10.16.3")
