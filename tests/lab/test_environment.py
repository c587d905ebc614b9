"""Shell startup: the same everywhere that users work, and silent where a program is listening."""

import subprocess

import pytest

from tests.support.jobs import as_user, hop, running_job

AWKWARD = """it's "quoted" `id` $(id) \\ {{ 1 }} !"""
SHOW = 'printf "%s|%s|%s|%s\\n" "$AWKWARD" "$WORK" "$FROM_SCRIPT" "$TOOLS"'
SHOWN = f"{AWKWARD}|/work/user1|yes|/opt/tools\n"


@pytest.fixture(scope="module")
def site(lab):
    (lab.folder / "banner.sh").write_text("echo Welcome; echo Beware >&2; export FROM_SCRIPT=yes\n")
    environment = {
        "variables": {"AWKWARD": AWKWARD, "WORK": "/work/$USER", "TOOLS": "/opt/tools:$TOOLS"},
        "aliases": {"greet": "echo 'hello there'"},
        "scripts": ["banner.sh"],
    }
    try:
        with lab.edited(lambda file: file.update(environment=environment)):
            lab.deploy()
            yield lab
    finally:
        lab.deploy()


def test_login_batch_and_ssh_shells_agree(site):
    assert as_user(site, "user1", SHOW).stdout == SHOWN
    assert as_user(site, "user1", "env -i USER=user1 bash -l", stdin=SHOW).stdout == SHOWN
    for shebang, flags in (("bash", ""), ("bash -l", "--export=NONE")):
        as_user(site, "user1", f"sbatch -o env.out {flags}", stdin=f"#!/bin/{shebang}\n{SHOW}\n")
        site.wait_until("login1", "test -s env.out", "user1")
        assert as_user(site, "user1", "cat env.out; rm env.out").stdout == SHOWN
    with running_job(site, "user1", "nid00001"):
        assert hop(site, "user1", "nid00001", SHOW).stdout == SHOWN


def test_an_interactive_shell_gets_aliases_and_one_banner(site):
    shell = as_user(site, "user1", "bash -li", stdin="greet\n").stdout
    assert shell.splitlines()[-2:] == ["Welcome", "hello there"]
    assert shell.count("Welcome") == 1


def test_a_nested_shell_gets_aliases_and_keeps_the_users_changes(site):
    shell = as_user(site, "user1", "WORK=mine bash -i; true", stdin="greet; echo $WORK\n").stdout
    assert shell == "hello there\nmine\n"


def test_a_banner_does_not_break_file_transfers(site, tmp_path):
    quiet = as_user(site, "user1", "bash -lc true")
    assert quiet.stdout + quiet.stderr == ""
    (tmp_path / "sent").write_text("data")
    for protocol in ([], ["-O"]):  # SFTP, and the older one, which like rsync runs through the shell
        for pair in ((tmp_path / "sent", "user1@login1:sent"), ("user1@login1:sent", tmp_path / "back")):
            subprocess.run(["scp", "-F", site.ssh_config, *protocol, *pair], check=True)
        assert (tmp_path / "back").read_text() == "data"
        (tmp_path / "back").unlink()
    with running_job(site, "user1", "nid00001"):
        as_user(
            site, "user1", "scp -O sent nid00001:/tmp/ && echo 'rm /tmp/sent' | sftp -b - nid00001 && rm sent"
        )


def test_service_nodes_are_left_alone(site):
    for node in ("boot", "sdb"):
        assert hop(site, "staff1", node, f"bash -lc '{SHOW}'").stdout == "|||\n"
