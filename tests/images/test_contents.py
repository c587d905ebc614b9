"""What a real image holds."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def root(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked") / "root"
    squashfs = built.out / "current/compute/root.squashfs"
    subprocess.run(
        ["unsquashfs", "-dest", folder, squashfs, "etc", "root", "var"], check=True, capture_output=True
    )
    return folder


def test_it_has_no_secret_and_nothing_of_the_machine_that_built_it(root):
    assert (root / "etc/munge").is_dir()
    assert (root / "etc/ssh/sshd_config").exists()
    for pattern in (
        "etc/munge/*",
        "etc/ssh/*_key",
        "etc/hostname",
        "etc/apt/auth.conf",
        "etc/apt/auth.conf.d/*",
    ):
        assert list(root.glob(pattern)) == []
    assert (root / "etc/machine-id").read_text() == (root / "etc/resolv.conf").read_text() == ""
    assert [path.name for path in (root / "etc/apt/apt.conf.d").iterdir() if "roxy" in path.read_text()] == []
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [
        path for path in files if re.search(rb"BEGIN [A-Z ]*PRIVATE KEY|<secret ", path.read_bytes())
    ] == []
    assert "$" not in (root / "etc/shadow").read_text()


def test_its_initrd_has_no_key_either(built):
    initrd = built.out / "current/compute/initrd"
    names = subprocess.run(["zstd", "-dc", initrd], check=True, capture_output=True).stdout
    assert b"mount-root" in names
    assert not re.search(rb"etc/ssh/ssh_host_\w+_key\0|etc/munge/munge\.key\0", names)


def test_it_has_the_shared_files_of_the_roles_but_not_a_nodes_own(root):
    assert "nid" in (root / "etc/slurm/slurm.conf").read_text()
    assert "\nslurm:x:64030:" in (root / "etc/passwd").read_text()
    assert "\nuser1:x:2001:" in (root / "etc/passwd").read_text()
    assert (root / "etc/systemd/system/multi-user.target.wants/slurmd.service").is_symlink()
    assert not (root / "etc/clustertool/job-sshd.env").exists()
    assert not (root / "etc/sudoers.d/clustertool").exists()


def test_an_unchanged_image_is_not_built_again(built):
    (before,) = built.listing()
    again = built.build()
    assert (again.stdout, again.stderr) == (f"compute@{before['id']} unchanged\n", "")


def test_the_shell_changes_no_image(built):
    assert built.inside("echo changed >/etc/issue && rm /usr/bin/sbatch && cat /etc/issue") == "changed\n"
    assert "Debian" in built.inside("cat /etc/issue; test -e /usr/bin/sbatch")
    built.inside("exit 7", status=7)


def test_the_shell_works_on_a_terminal_and_outlasts_ctrl_c(built):
    ours, theirs = pty.openpty()
    shell = built.start(
        *("shell", "compute", "--from", built.out),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: os.login_tty(0),
    )
    os.close(theirs)
    seen = b""
    for awaited, typed in (
        # One process with no handler: a shell can lose a signal that comes as it starts a child.
        (b"# ", b"perl -le 'print 6*7; sleep 60'\n"),
        (b"42", b"\x03"),
        (b"# ", b"exit $?\n"),
    ):
        while awaited not in seen:
            seen += os.read(ours, 4096)
        assert b"no job control" not in seen
        seen = b""
        os.write(ours, typed)
    assert shell.wait(60) == 128 + signal.SIGINT
    os.close(ours)


@pytest.mark.slow
def test_a_key_or_password_that_a_recipe_leaves_fails_the_build(workshop):
    workshop.write(
        "images/compute/setup.sh",
        """\
        ssh-keygen -q -N '' -t ed25519 -f /root/key
        echo root:hunter22 | chpasswd
        echo 'deb https://me:hunter22@repository.invalid/ ./' >/etc/apt/sources.list.d/mine.list
        """,
    )
    errors = workshop.build(status=1).stderr
    for finding in ("/root/key holds a private key", "the password of root", "mine.list holds a password"):
        assert finding in errors
    assert "hunter22" not in errors
    assert workshop.listing() == []


@pytest.mark.slow
def test_a_sites_recipe_adds_files_and_steps_and_ordinary_roles_are_named(workshop):
    workshop.write("images/compute/files/etc/resolv.conf", "search site\n")
    workshop.write("images/compute/files/lib/site/odd name", "through the link\n")
    Path(workshop.directory, "images/compute/setup.sh").write_bytes(b"\xef\xbb\xbfcp note /etc/note\r\n")
    workshop.write("images/compute/note", "from beside the script\n")
    workshop.write("roles/legacy/tasks/main.yml", "[]\n")
    workshop.edit("compute: [motd", "compute: [legacy, motd")
    assert "only `deploy` applies them: legacy" in workshop.build().stderr
    shown = workshop.inside("cat /etc/resolv.conf /usr/lib/site/odd* /etc/note; readlink /lib")
    assert shown == "search site\nthrough the link\nfrom beside the script\nusr/lib\n"
