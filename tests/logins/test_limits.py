"""What an instance and a broker keep from a user."""

import subprocess

import pytest


def test_a_user_outside_the_audience_gets_nothing(site):
    refused = site.ssh("user1", "echo in", "batch", check=False)
    assert (refused.returncode, refused.stdout) == (255, "")
    assert "user1 is not in its audience" in refused.stderr
    assert not [name for name in site.running("batch") if "user1" in name]
    for by_name_or_group in ("user2", "staff1"):
        assert site.ssh(by_name_or_group, "id -un", "batch").stdout == f"{by_name_or_group}\n"


def test_root_gets_no_instance(site):
    assert site.ssh("root", "true", check=False).returncode == 255
    assert not site.listed("--owner", "root")


def test_a_memory_limit_ends_the_greedy_process_alone(site):
    name = site.name_of("staff1", "launch")
    use = "python3 -c 'b\"x\" * ({} << 20)'; echo $?"
    assert site.ssh("staff1", use.format(100), "launch").stdout == "0\n"
    assert site.ssh("staff1", use.format(400), "launch").stdout == "137\n"
    assert site.ssh("staff1", use.format(400), "main").stdout == "0\n"
    assert site.name_of("staff1", "launch") == name


def test_a_class_has_only_its_own_storage(site):
    seen = site.ssh("staff1", "ls -d /home/* /work/staff1 /scratch/staff1; true", "launch").stdout
    assert "/home/staff1" in seen and "/work/staff1" in seen and "/scratch" not in seen
    site.on_node("touch ~/on-the-node", "user1")
    assert "No such file" in site.ssh("staff1", "ls /home/user1/on-the-node", "launch", check=False).stderr


def test_users_and_brokers_have_separate_instances(site):
    names = {site.name_of("user1"), site.name_of("staff1"), site.name_of("staff1", "launch")}
    assert len(names) == 3
    assert set(site.ssh("user1", "ps -eo user=").stdout.split()) == {"root", "user1"}


def test_an_instance_shows_its_user_no_key_and_gives_no_privilege(site):
    search = "grep -rlsD skip 'BEGIN OPENSSH PRIVATE KEY' /etc /run /tmp /var; ls /etc/munge/munge.key; true"
    assert site.ssh("staff1", search).stdout == ""
    status = site.ssh("staff1", "grep -E 'NoNewPrivs|CapEff' /proc/self/status").stdout
    assert status.split() == ["CapEff:", "0" * 16, "NoNewPrivs:", "1"]


@pytest.mark.parametrize(
    ("user", "file"), [("user1", ".bashrc"), ("user3", ".zshenv"), ("user4", ".tcshrc"), ("user2", ".ssh/rc")]
)
def test_startup_files_run_in_the_instance_and_never_on_the_broker(site, user, file):
    home, name = f"/home/{user}", site.name_of(user)
    site.on_node(
        f"cd {home}; install -d -m 700 -o {user} .ssh; rm -f ran; [ ! -e {file} ] || mv {file} saved;"
        f"echo 'echo in $UAI_NAME >>{home}/ran' >{file}"
    )
    try:
        site.ssh(user, "true")
        assert site.on_node(f"cat {home}/ran") == f"in {name}\n"
    finally:
        site.on_node(f"cd {home}; rm {file}; [ ! -e saved ] || mv saved {file}")


def test_a_key_that_is_restricted_to_a_command_stays_so(site, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    line = f'command="echo only $SSH_ORIGINAL_COMMAND" {(tmp_path / "key.pub").read_text().strip()}'
    site.on_node(f"umask 077; mkdir -p .ssh; echo '{line}' >.ssh/authorized_keys2", "user2")
    try:
        assert site.ssh("user2", "id -u", options=["-i", tmp_path / "key"]).stdout == "only id -u\n"
    finally:
        site.on_node("rm .ssh/authorized_keys2", "user2")


def test_the_broker_forwards_no_port(site):
    options = ["-oExitOnForwardFailure=yes", "-R", "0:127.0.0.1:9"]
    assert "forwarding failed" in site.ssh("user1", "true", options=options, check=False).stderr
