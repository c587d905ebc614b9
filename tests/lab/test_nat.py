"""Routes and NAT: what passes through the boot node, and what happens when someone meddles."""

import pytest

from tests.support.jobs import as_user, hop

NODE = "nid00001"
FORWARDING = "/proc/sys/net/ipv4/ip_forward"
# A host on the login network that is not of the cluster: one more address on login1.
STRANGER = "10.10.1.200"
LISTEN = """python3 -c '
import socket
server = socket.create_server(("", {port}))
while True:
    client, (address, _) = server.accept()
    client.sendall(address.encode())
    client.close()
'"""
CONNECT = """python3 -c '
import socket
print(socket.create_connection(("{to}", {port}), 1, ("{source}", 0)).recv(99).decode())
'"""


def seen_as(lab, node, to, port, source=""):
    """The address that a listener sees, or "" if it can't be reached."""
    return lab.ssh(node, CONNECT.format(to=to, port=port, source=source), check=False).stdout.strip()


@pytest.fixture
def listen(lab):
    started = []

    def start(node, port):
        lab.ssh(node, f"systemd-run --unit listen-{port} {LISTEN.format(port=port)}")
        started.append((node, port))
        lab.wait_until(node, f"ss -Hltn sport = :{port} | grep -q .")

    yield start
    for node, port in started:
        lab.ssh(node, f"systemctl stop listen-{port}")


@pytest.fixture
def stranger(lab):
    link = "$(ip -o address show to 10.10.1.11 | cut -d' ' -f2)"
    lab.ssh("login1", f"ip address add {STRANGER}/24 dev {link}")
    yield STRANGER
    lab.ssh("login1", f"ip address delete {STRANGER}/24 dev {link}")


def test_only_ssh_is_translated(lab, listen):
    listen(NODE, 7001)
    listen("login1", 7001)
    assert hop(lab, "staff1", NODE, "echo $SSH_CLIENT").stdout.split()[0] == "10.10.16.2"
    assert seen_as(lab, "login1", NODE, 7001) == "10.10.1.11"
    assert seen_as(lab, NODE, "login1", 7001) == "10.10.17.1"


def test_without_forwarding_login_reaches_slurm_but_no_compute_node(lab):
    lab.ssh("boot", f"echo 0 >{FORWARDING}")
    try:
        assert hop(lab, "staff1", NODE, flags="-o ConnectTimeout=1").returncode == 255
        assert "UP" in as_user(lab, "user1", "scontrol ping").stdout
        assert "forwarding is off" in lab.clustertool("plan", check=False).stdout
    finally:
        lab.deploy()
    assert hop(lab, "staff1", NODE).returncode == 0


@pytest.mark.parametrize(
    ("node", "damage", "report"),
    [
        ("boot", "nft flush table ip clustertool", "missing or was changed"),
        ("boot", "nft insert rule ip clustertool forward tcp dport 22 drop", "missing or was changed"),
        ("login1", "ip route delete 10.10.16.0/20", "missing: 10.10.16.0/20 via 10.10.1.2"),
    ],
)
def test_damage_is_found_and_mended(lab, node, damage, report):
    lab.ssh(node, damage)
    plan = lab.clustertool("plan", check=False)
    lab.deploy()
    assert (plan.returncode, report in plan.stdout) == (3, True)
    assert hop(lab, "staff1", NODE, "echo $SSH_CLIENT").stdout.split()[0] == "10.10.16.2"


def test_nat_and_the_sites_firewall_leave_each_other_alone(lab):
    lab.ssh(
        "boot", "nft add table inet site && systemctl restart clustertool-nat && nft delete table inet site"
    )
    try:
        for verb in ("start", "reload", "restart", "stop"):
            lab.ssh("boot", f"systemctl {verb} nftables && /usr/local/libexec/clustertool/nat check")
    finally:
        lab.ssh("boot", "systemctl stop nftables")


def test_stopping_the_units_undoes_them(lab):
    try:
        lab.ssh("boot", "systemctl stop clustertool-nat")
        lab.ssh("login1", "systemctl stop clustertool-routes")
        assert lab.ssh("boot", f"nft list tables; cat {FORWARDING}").stdout == "0\n"
        assert "via" not in lab.ssh("login1", "ip route").stdout
    finally:
        lab.ssh("boot", "systemctl start clustertool-nat")
        lab.ssh("login1", "systemctl start clustertool-routes")


def test_strangers_are_not_forwarded(lab, listen, stranger):
    listen(NODE, 7002)
    lab.ssh(NODE, f"ip route add {stranger} via 10.10.16.2")
    try:
        assert seen_as(lab, "login1", NODE, 7002) == "10.10.1.11"
        assert seen_as(lab, "login1", NODE, 7002, source=stranger) == ""
    finally:
        lab.ssh(NODE, f"ip route delete {stranger}")


def test_outbound_nat_is_opt_in_and_by_port(lab, listen, stranger):
    listen("login1", 27000)
    listen("login1", 27001)
    assert seen_as(lab, NODE, stranger, 27000) == ""
    try:
        with lab.edited(lambda file: file.update(nat={"outbound": [{"to": stranger, "ports": [27000]}]})):
            lab.deploy()
            assert seen_as(lab, NODE, stranger, 27000) == "10.10.1.2"
            assert seen_as(lab, NODE, stranger, 27001) == ""
    finally:
        lab.deploy()
    assert seen_as(lab, NODE, stranger, 27000) == ""


def test_everything_survives_a_restart(lab):
    lab.clustertool("lab", "restart", "boot,sdb,login1,nid00001")
    for node in ("boot", "sdb", "login1", NODE):
        lab.wait_until(node, "systemctl is-system-running --wait")
    lab.wait_until("login1", "[ $(sinfo -hNt idle | wc -l) = 2 ]")
    lab.clustertool("plan")
    assert as_user(lab, "user1", f"salloc -Q -w {NODE} ssh {NODE} hostname").stdout == f"{NODE}\n"
