"""One entry under `users`, from its arrival to its removal and return."""

import subprocess

import pytest

from tests.support.jobs import as_user, hop


@pytest.fixture
def restored(lab):
    yield
    lab.deploy()


def test_a_user_arrives_leaves_and_returns(lab, restored, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    name = "Zoë O'Neil $(id)"
    entry = {"uid": 2100, "name": name, "keys": [key.with_suffix(".pub").read_text().strip()]}

    def arrive(file):
        file["user_groups"]["project"] = {"gid": 3000}
        file["users"]["zoe"] = {**entry, "groups": ["project"], "admin": True}

    def log_in(command):
        ssh, *arguments = lab.ssh_command("login1", command, "zoe")
        return subprocess.run([ssh, "-i", key, *arguments], capture_output=True, text=True, check=False)

    with lab.edited(arrive):
        lab.deploy()
        for node in lab.cluster.nodes:
            assert (
                lab.ssh(node, "getent passwd zoe").stdout == f"zoe:x:2100:2100:{name}:/home/zoe:/bin/bash\n"
            )
        first = log_in(
            "stat -c '%U %a' . .bashrc; id -Gn | xargs -n1 | sort | xargs;"
            " srun printenv SLURM_JOB_ACCOUNT | tee data"
        )
        assert first.stdout.splitlines() == ["zoe 700", "zoe 644", "clusteradmin project zoe", "default"]

    lab.deploy()
    assert log_in("true").returncode == 255
    assert lab.ssh("login1", "id -Gn zoe; stat -c %U /home/zoe/data").stdout == "zoe\nzoe\n"
    submit = lab.ssh("login1", "runuser -u zoe -- sbatch -D /tmp --wrap true", check=False)
    assert "AssocMaxSubmitJobLimit" in submit.stderr
    assert "COMPLETED" in lab.ssh("login1", "sacct -u zoe").stdout

    with lab.edited(arrive):
        lab.deploy()
        assert log_in("srun cat data").stdout == "default\n"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"newcomer": {"uid": 3901}}, "it belongs to local"),
        ({"local": {"uid": 3902}}, "exists with uid 3901"),
    ],
)
def test_a_clash_with_an_existing_account_changes_nothing(lab, restored, entry, message):
    lab.ssh("login1", "useradd -M -u 3901 local")
    state = "cat /etc/passwd /etc/group /etc/clustertool/users.json"
    before = lab.ssh("login1", state).stdout
    try:
        with lab.edited(lambda file: file["users"].update(entry)):
            refused = lab.clustertool("deploy", "--yes", "login1", check=False)
        assert refused.returncode == 1
        assert message in refused.stdout + refused.stderr
        assert lab.ssh("login1", state).stdout == before
    finally:
        lab.ssh("login1", "userdel local")


def test_changes_by_hand_are_found_and_undone(lab):
    lab.ssh("login1", "usermod -s /bin/sh -e 1 user1; gpasswd -a user2 clusteradmin; gpasswd -a user2 video")
    plan = lab.clustertool("plan", check=False).stdout
    lab.deploy()
    assert "set the shell, expiredate of user1" in plan
    assert "take user2 out of clusteradmin" in plan
    assert as_user(lab, "user1", "echo $SHELL").stdout == "/bin/bash\n"
    assert as_user(lab, "user2", "id -Gn").stdout == "user2 video builders\n"
    lab.ssh("login1", "gpasswd -d user2 video")


def test_hopping_writes_nothing_in_a_home(lab):
    assert hop(lab, "staff1", "nid00001", "ssh nid00002 ssh login1 hostname").stdout == "login1\n"
    assert as_user(lab, "staff1", "ls -A .ssh/known_hosts .ssh/id_*", check=False).stdout == ""
    # A compute node's word for who is calling counts for nothing on a service node.
    assert hop(lab, "staff1", "nid00001", "ssh -o BatchMode=yes sdb true").returncode == 255
