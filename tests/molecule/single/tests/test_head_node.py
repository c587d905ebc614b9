testinfra_hosts = ["head"]


def test_one_network_needs_no_forwarding(host):
    assert host.check_output("cat /proc/sys/net/ipv4/ip_forward") == "0"
    assert host.check_output("ip route show proto 199") == ""
