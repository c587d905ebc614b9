"""What holds in a converged cluster of any shape."""

from tests.support.jobs import as_user, hop, login_node, running_job


def test_names_and_users_are_the_same_everywhere(host, lab):
    cluster = lab.cluster
    for node in cluster.nodes.values():
        assert host.check_output("getent hosts %s", node.name).split()[0] == node.address
    for name, user in cluster.users.items():
        assert (host.user(name).uid, host.file(user.home).uid) == (user.uid, user.uid)


def test_munge_credentials_are_accepted_everywhere(host, lab):
    credential = lab.ssh(login_node(lab), "munge --no-input").stdout.strip()
    assert "Success" in host.check_output("echo %s | unmunge", credential)


def test_time_comes_from_the_boot_node_alone(host, lab):
    boot = lab.cluster.groups["boot"][0]
    sources = [line.split(",")[2] for line in host.check_output("chronyc -c sources").splitlines()]
    assert sources == ([] if host.check_output("hostname") == boot.name else [boot.address])


def test_a_two_node_job_runs_and_is_accounted(lab):
    script = "srun hostname >nodes.part && mv nodes.part nodes"
    job = as_user(lab, "user1", f"sbatch --parsable -N 2 -o /dev/null --wrap '{script}'").stdout.strip()
    lab.wait_until(login_node(lab), f"sacct -nXj {job} -o state | grep -q COMPLETED", "user1")
    names = as_user(lab, "user1", "sort nodes && rm nodes").stdout.split()
    assert names == [node.name for node in lab.cluster.groups["compute"]]


def test_only_the_owner_enters_a_job(lab):
    node = lab.cluster.groups["compute"][0].name
    with running_job(lab, "user1", node):
        assert hop(lab, "user1", node, "echo $SSH_CONNECTION").stdout.split()[3] == "6999"
        assert hop(lab, "user2", node).returncode == 255
    assert hop(lab, "user1", node).returncode == 255


def test_plan_finds_nothing(lab):
    assert lab.clustertool("plan", check=False).returncode == 0
