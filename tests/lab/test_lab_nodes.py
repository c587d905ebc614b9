"""What a new, unconfigured lab offers its nodes and its user."""

import asyncio
import os
import pty
import subprocess
from pathlib import Path

import asyncssh
import pytest
import testinfra

from clustertool.lab.layout import place_of
from tests.support.lab import PROGRAMS, Lab

NODES = ["boot", "sdb", "login1", "nid00001", "nid00002"]


@pytest.fixture(scope="module")
def bare(lab_turns, tmp_path_factory):
    lab = Lab.copy_of("lab", tmp_path_factory.mktemp("bare") / "it's a lab, 100%: new")
    lab_turns.give_to(lab)
    lab.up()
    lab.ssh("login1", "useradd --create-home --uid 3000 tester")
    return lab


@pytest.mark.parametrize("node", NODES)
def test_a_node_boots_cleanly_with_only_sshd_listening(bare, node):
    assert bare.ssh(node, "hostname; systemctl is-system-running").stdout.split() == [node, "running"]
    sockets = bare.ssh(node, "ss -Hltun").stdout.splitlines()
    assert {line.split()[4].rpartition(":")[2] for line in sockets} == {"22"}


def test_no_secret_or_identity_comes_from_the_image(bare):
    bare.ssh("sdb", "command -v munged && test ! -e /etc/munge/munge.key")
    identities = [bare.ssh(node, "cat /etc/machine-id /etc/ssh/ssh_host_*.pub").stdout for node in NODES]
    assert len({line for text in identities for line in text.splitlines()}) == 2 * len(NODES)


def test_a_node_has_only_its_declared_addresses_and_their_routes(bare):
    assert [
        line.split()[:3] + line.split()[-1:] for line in bare.ssh("boot", "ip route").stdout.splitlines()
    ] == [
        ["10.10.1.0/24", "dev", "eth0", "10.10.1.2"],
        ["10.10.16.0/20", "dev", "eth1", "10.10.16.2"],
    ]
    assert bare.ssh("boot", "ip -6 route; sysctl -n net.ipv4.ip_forward").stdout == "0\n"


def test_no_link_leaves_the_lab(bare):
    def links(*prefix):
        return subprocess.check_output([*prefix, "ip", "-oneline", "link"], text=True).splitlines()

    ports = [line for line in links("nsenter", f"--net={place_of(bare.cluster).switch}") if "@" in line]
    node_ends = [
        line for node in NODES for line in bare.ssh(node, "ip -o link").stdout.splitlines() if "@" in line
    ]
    assert len(ports) == len(node_ends) == sum(len(node.addresses) for node in bare.cluster.nodes.values())


def test_compute_nodes_are_reached_through_the_boot_node(bare):
    assert bare.ssh("nid00001", "echo $SSH_CLIENT").stdout.split()[0] == "10.10.16.2"
    assert bare.ssh("login1", "echo $SSH_CLIENT").stdout.split()[0] == "10.10.1.254"


def test_only_the_nodes_own_kernel_settings_are_writable(bare):
    forwarding = Path("/proc/sys/net/ipv4/ip_forward")
    before = forwarding.read_text()
    bare.ssh("sdb", "sysctl -w net.ipv4.ip_forward=1")
    assert forwarding.read_text() == before
    assert bare.ssh("boot", "sysctl -n net.ipv4.ip_forward").stdout == "0\n"
    bare.ssh("sdb", "test ! -w /proc/sys/vm/swappiness && test ! -w /proc/sys/kernel/panic")
    bare.ssh("sdb", "test ! -w /proc/sys/net/ipv4/neigh/default/gc_thresh3")


def test_files_in_etc_can_be_replaced_by_renaming(bare):
    bare.ssh("sdb", "cd /etc && for f in hosts hostname resolv.conf; do cp $f new && mv new $f || exit; done")


def test_home_is_shared(bare):
    bare.ssh("login1", "echo shared >note", user="tester")
    assert bare.ssh("nid00002", "cat /home/tester/note").stdout == "shared\n"


def test_setuid_programs_work(bare):
    bare.ssh("login1", "echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester")
    assert bare.ssh("login1", "sudo -n id -u", user="tester").stdout == "0\n"
    bare.ssh("login1", "test -u /usr/lib/openssh/ssh-keysign")


def test_chronyd_runs_without_the_right_to_set_the_hosts_clock(bare):
    bare.ssh("sdb", "echo 'local stratum 10' >/etc/chrony/chrony.conf && systemctl start chrony")
    assert "Stratum         : 10" in bare.ssh("sdb", "chronyc tracking; systemctl stop chrony").stdout
    assert "sys_time" not in bare.ssh("sdb", "setpriv --dump").stdout


def test_lab_ssh_is_a_real_login_and_passes_on_the_status(bare):
    done = bare.clustertool(
        "lab", "ssh", "login1", "--user", "tester", "--", "id -un;", "pwd;", "exit 7", check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (7, "tester\n/home/tester\n", "")


def test_lab_ssh_gives_an_interactive_shell_a_terminal(bare):
    ours, theirs = pty.openpty()
    os.write(ours, b"tty; exit 5\n")
    command = [PROGRAMS / "clustertool", "lab", "ssh", "login1", "--user", "tester"]
    done = subprocess.run(command, stdin=theirs, stdout=subprocess.PIPE, env=bare.env, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 5
    assert b"/dev/pts/" in done.stdout


def test_lab_ssh_names_the_nodes_when_given_another(bare):
    done = bare.clustertool("lab", "ssh", "nid00003", check=False)
    assert done.returncode == 2
    assert "nid[00001-00002]" in done.stderr


def test_a_changed_host_key_is_refused(bare):
    known_hosts = bare.cluster.state_dir / "known_hosts"
    original = known_hosts.read_text()
    keys = {line.split(",")[0]: line.split()[2] for line in original.splitlines()}
    known_hosts.write_text(original.replace(keys["login1"], keys["sdb"]))
    done = bare.ssh("login1", "true", check=False)
    known_hosts.write_text(original)
    assert "Host key verification failed" in done.stderr


@pytest.mark.filterwarnings("ignore:Unknown ssh-ed25519 host key")  # testinfra reads no known_hosts
@pytest.mark.parametrize("node", ["login1", "nid00001"])
def test_asyncssh_and_paramiko_read_the_ssh_config(bare, node):
    async def hostname():
        async with asyncssh.connect(node, config=[bare.ssh_config]) as connection:
            return (await connection.run("hostname")).stdout

    assert asyncio.run(hostname()) == f"{node}\n"
    host = testinfra.get_host(f"paramiko://{node}", ssh_config=str(bare.ssh_config))
    assert host.check_output("hostname") == node


def test_a_restart_keeps_the_disk_and_addresses_and_nothing_else(bare):
    bare.ssh(
        "nid00002",
        "echo kept >/root/note && touch /run/note && ip route add 10.10.1.0/24 via 10.10.16.2"
        " && nft add table inet scratch && sysctl -w net.ipv4.ip_forward=1"
        " && echo net.ipv4.tcp_fin_timeout=33 >/etc/sysctl.d/scratch.conf",
    )
    bare.clustertool("lab", "restart", "nid00002")
    after = bare.ssh(
        "nid00002",
        "cat /root/note; ls /run/note; ip route | cut -d' ' -f1; nft list ruleset;"
        " sysctl -n net.ipv4.ip_forward net.ipv4.tcp_fin_timeout",
    )
    assert after.stdout.split() == ["kept", "10.10.16.0/20", "0", "33"]


def test_up_starts_a_node_that_was_powered_off(bare):
    bare.ssh("nid00002", "touch /root/before-poweroff; systemctl poweroff", check=False)
    container = place_of(bare.cluster).container("nid00002")
    subprocess.run(["podman", "wait", container], check=True, timeout=60, capture_output=True)
    assert "nid00002 is not running" in bare.clustertool("lab", "ssh", "nid00002", "true", check=False).stderr
    bare.up()
    bare.ssh("nid00002", "test -e /root/before-poweroff")


def test_a_package_removed_by_hand_can_be_installed_again(bare):
    bare.ssh("login1", "apt-get remove -y nftables && ! test -e /usr/sbin/nft")
    bare.ssh("login1", "apt-get install -y nftables && nft --version")


def test_new_packages_reach_running_nodes(bare, tmp_path):
    (tmp_path / "DEBIAN").mkdir(mode=0o755)
    (tmp_path / "DEBIAN/control").write_text(
        "Package: site-tool\nVersion: 1:1.0\nArchitecture: all\nDepends: tree\n"
        "Maintainer: Site <root@localhost>\nDescription: a site's own\n"
    )
    (bare.folder / "packages").mkdir()
    subprocess.run(["dpkg-deb", "--build", tmp_path, bare.folder / "packages/site tool.deb"], check=True)
    bare.ssh("nid00001", "touch /run/same-boot")
    with bare.edited(lambda file: file.update(packages={"install": {"compute": ["site-tool", "bc"]}})):
        bare.up()
        bare.ssh("nid00001", "apt-get update && apt-get install -y site-tool bc")
    bare.ssh("nid00001", "test -e /run/same-boot && tree --version && bc --version")


def test_an_unknown_package_is_named(bare):
    with bare.edited(lambda file: file.update(packages={"install": {"compute": ["no-such-package"]}})):
        done = bare.clustertool("lab", "up", check=False)
    assert done.returncode == 1
    assert "Unable to locate package no-such-package" in done.stderr


def test_slurm_confines_jobs_with_cgroups(bare):
    script = Path(__file__).with_name("one_node_slurm.sh").read_text()
    cgroups, cpus = bare.ssh("nid00001", "sh -s", stdin=script).stdout.split("Cpus_allowed_list:")
    assert "/job_1/step_0" in cgroups
    assert cpus.strip().isdigit()


def test_nodes_come_and_go_while_the_others_keep_running(bare):
    def change(file):
        file["nodes"]["sdb"]["addresses"]["login"] = "10.10.1.4"
        file["nodes"]["extra"] = {"addresses": {"login": "10.10.1.254"}}

    bare.ssh("login1", "touch /run/same-boot")
    bare.ssh("sdb", "touch /root/same-disk")
    with bare.edited(change):
        bare.up()
        assert bare.ssh("extra", "echo $SSH_CLIENT").stdout.split()[0] == "10.10.1.253"
        addresses = bare.ssh("sdb", "test -e /root/same-disk && hostname -I").stdout.split()
        assert addresses == ["10.10.1.4", "10.10.16.3"]
    assert "Removing extra" in bare.up().stderr
    bare.ssh("login1", "test -e /run/same-boot")
    assert "Starting" not in bare.up().stderr
