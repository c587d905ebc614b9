"""RPM jails, as staff use them on login1 and as an admin does from the controller.

staff1 is in both jails' groups, user2 is in the open one's and is no admin, and user1 is in neither.
"""

import io
import json
import shlex
import subprocess
import tarfile
import uuid
from contextlib import contextmanager

import pytest

from tests.support.jobs import as_user, end_job, wait_for_end

NODE = "login1"
STATE = "/var/lib/clustertool/jails"
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int rank, size, length;
    char node[MPI_MAX_PROCESSOR_NAME];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(node, &length);
    printf("rank %d of %d on %s\n", rank, size, node);
    return MPI_Finalize();
}
"""
MAKEFILE = "hello:\n\tmpicc -o hello hello.c\ninstall:\n\tinstall -D hello $(DESTDIR)$(PREFIX)/bin/hello\n"
PLAIN_SPEC = """
Name: {name}
Version: 1
Release: {release}
Summary: x
License: x
%description
%install
cd %{{buildroot}}
mkdir -p $(dirname .{path})
echo {release} >.{path}
{extra}
%files
{attributes} {path}
"""


@pytest.fixture(scope="module")
def jails(lab):
    lab.clustertool("jail", "refresh")
    return lab


@pytest.fixture
def folder(jails):
    """Where any member can build."""
    path = f"/home/builds-{uuid.uuid4().hex[:8]}"
    jails.ssh(NODE, f"install -d -m 777 {path}")
    yield path
    jails.ssh(NODE, f"rm -r {path}")


@pytest.fixture
def clone(jails):
    jail(jails, "user2", "clone open mine")
    yield "mine"
    jails.ssh(NODE, "clustertool jail rm mine")


def jail(lab, user, arguments, folder=".", **options):
    return as_user(lab, user, f"cd {folder} && clustertool jail {arguments}", **options)


def inside(lab, user, name, script, **options):
    return jail(lab, user, f"enter {name} -- sh -ec {shlex.quote(script)}", **options)


def refusal(done):
    assert done.returncode != 0, done.stdout
    return done.stderr


def production(lab):
    return lab.ssh(NODE, "find /opt/apps -mindepth 1 -name '.*' -prune -o ! -type d -ls | sort").stdout


def build_plain(lab, user, folder, name, path, flags="", release=1, attributes="", extra=""):
    spec = PLAIN_SPEC.format(name=name, path=path, release=release, attributes=attributes, extra=extra)
    as_user(lab, user, f"cat >{folder}/{name}.spec", stdin=spec)
    return jail(lab, user, f"build {name}.spec {flags}", folder).stdout.strip()


def sessions(lab, name):
    rows = json.loads(lab.ssh(NODE, "clustertool jail list --json").stdout)["jails"]
    return next(row["sessions"] for row in rows if row["name"] == name)


@contextmanager
def started(lab, command):
    """Yields once the command has printed a line, with the process and that line."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=lab.env) as process:
        try:
            yield process, process.stdout.readline().decode().strip()
        finally:
            process.kill()


def test_a_published_mpi_program_runs_and_is_kept_while_it_does(jails, folder):
    lab = jails
    for name, text in (("hello.c", PROGRAM), ("Makefile", MAKEFILE)):
        as_user(lab, "staff1", f"mkdir -p {folder}/hello-1.0 && cat >{folder}/hello-1.0/{name}", stdin=text)
    as_user(lab, "staff1", f"cd {folder} && tar czf hello-1.0.tar.gz hello-1.0")
    before = production(lab)
    jail(lab, "staff1", "skeleton >hello.spec", folder)
    rpms = jail(lab, "staff1", "build hello.spec --compiler gcc --mpi mpich", folder).stdout.split()
    assert [rpm.split("-1.0-1.")[0] for rpm in rpms] == [
        "tacc-hello-gcc14-mpich4-modulefile",
        "tacc-hello-gcc14-mpich4-package",
    ]
    jail(lab, "staff1", "install *.rpm", folder)
    tried = jail(lab, "user2", "enter open -- bash -lc 'module load hello && command -v hello'")
    assert tried.stdout == "/opt/apps/gcc14/mpich4/hello/1.0/bin/hello\n"
    inside(lab, "user2", "open", "rm -r /opt/apps/gcc14")
    assert production(lab) == before

    jail(lab, "staff1", "publish *.rpm", folder)
    try:
        assert "hello/1.0" in as_user(lab, "user1", "module -t avail 2>&1").stdout
        submit = f"cd {folder} && sbatch -Q --wait -N2 -n2 -o ranks; cat ranks"
        ran = as_user(lab, "user1", submit, stdin="#!/bin/bash\nmodule load hello\nibrun hello\n").stdout
        ranks = sorted(line for line in ran.splitlines() if line.startswith("rank"))
        assert ranks == ["rank 0 of 2 on nid00001", "rank 1 of 2 on nid00002"]
        swapped = as_user(lab, "user1", "module load hello; module swap gcc gcc/12; ! command -v hello")
        assert "Inactive" in swapped.stderr and "hello" in swapped.stderr

        script = f"#!/bin/bash\nmodule load hello\ntouch {folder}/loaded\nsleep 300\ntrue\n"
        job = as_user(lab, "user1", "sbatch --parsable -o /dev/null", stdin=script).stdout.strip()
        try:
            lab.wait_until(NODE, f"test -e {folder}/loaded")
            published = production(lab)
            remove = "publish --remove tacc-hello-gcc14-mpich4-1.0"
            assert f"job {job} of user1 uses /opt/apps/gcc14" in refusal(
                jail(lab, "staff1", remove, check=False)
            )
            assert production(lab) == published
        finally:
            end_job(lab, job)
        jail(lab, "staff1", remove)
        assert production(lab) == before
        assert "hello" not in as_user(lab, "user1", "module -t avail 2>&1").stdout
    finally:
        jail(lab, "staff1", "publish --force --remove tacc-hello-gcc14-mpich4-1.0", check=False)


@pytest.mark.parametrize("victim", ["command", "server", "controller"])
def test_a_killed_session_leaves_nothing(jails, clone, victim):
    lab = jails
    mounts = lab.ssh(NODE, "cat /proc/1/mounts").stdout
    script = "touch /tmp/scrap; setsid sleep 4242 & echo in; sleep 4242"
    if victim == "controller":
        command = ["clustertool", "jail", "enter", "-u", "user2", clone, "--", "sh", "-c", script]
    else:
        line = f"echo $$ >.jail-pid; exec clustertool jail enter {clone} -- sh -c {shlex.quote(script)}"
        command = lab.ssh_command(NODE, line, "user2")
    with started(lab, command) as (process, line):
        assert (line, sessions(lab, clone)) == ("in", 1)
        assert lab.ssh(NODE, "cat /proc/1/mounts").stdout == mounts
        assert "in use" in refusal(jail(lab, "user2", f"rm {clone}", check=False))
        if victim == "controller":
            process.kill()
        elif victim == "command":
            as_user(lab, "user2", "kill -9 $(cat .jail-pid)")
        else:
            lab.ssh(NODE, f"kill -9 $(ls {STATE}/jails/{clone}/sessions | cut -d- -f1)")
        lab.wait_until(
            NODE, "! pgrep -fx 'sleep 4242' && ! grep -qs 'lowerdir=/var/lib/clustertool' /proc/*/mounts"
        )
    assert lab.ssh(NODE, "cat /proc/1/mounts").stdout == mounts
    inside(lab, "user2", clone, "test ! -e /tmp/scrap; rm -f .jail-pid")
    assert lab.ssh(NODE, f"ls {STATE}/jails/{clone}/sessions").stdout == ""


def test_a_clone_changes_nothing_else(jails, clone):
    lab = jails
    before = production(lab)
    inside(lab, "user2", f"--root {clone}", "echo mine >/etc/motd.x; rm /usr/bin/make; touch /opt/apps/own")
    inside(lab, "user2", clone, "grep -q mine /etc/motd.x; test ! -e /usr/bin/make; test -e /opt/apps/own")
    inside(lab, "user2", "open", "test ! -e /etc/motd.x; test -e /usr/bin/make; test ! -e /opt/apps/own")
    assert production(lab) == before
    lab.ssh(NODE, "test ! -e /etc/motd.x")
    assert "Read-only" in refusal(inside(lab, "root", "open", "touch /etc/x", check=False))
    # The jail's root has no power over the node's files, even where they are bound.
    assert "Read-only" in refusal(inside(lab, "user2", f"--root {clone}", "touch /home/user2/x", check=False))
    assert "denied" in refusal(inside(lab, "user2", f"--root {clone}", "cat /proc/1/environ", check=False))
    assert inside(lab, "user2", f"--root {clone}", "cat /proc/self/uid_map").stdout.split()[1] != "0"


def test_access_is_by_group_and_owner(jails, clone):
    lab = jails
    assert "not a member" in refusal(jail(lab, "user1", "enter open -- true", check=False))
    for arguments in ("enter restricted -- true", "clone restricted copy", "refresh restricted"):
        assert "group itar" in refusal(jail(lab, "user2", arguments, check=False))
    for arguments in (f"enter {clone} -- true", f"rm {clone}"):
        assert "belongs to user2" in refusal(jail(lab, "staff1", arguments, check=False))
    for arguments in ("rm open", "enter -u staff1 restricted -- true"):
        assert "only root" in refusal(jail(lab, "user2", arguments, check=False))
    assert "shared" in refusal(jail(lab, "user2", "enter --root open -- true", check=False))
    assert "not a valid name" in refusal(jail(lab, "user2", "clone open ../x", check=False))
    assert "password" in refusal(as_user(lab, "user2", "sudo -n true", check=False))
    assert inside(lab, "staff1", "restricted", "id -un; exit 7", check=False).returncode == 7


def test_a_session_starts_in_no_folder_that_its_user_could_not_reach(jails, folder):
    as_user(jails, "user2", f"mkdir -p {folder}/outer/inner")
    assert (
        inside(jails, "user2", "open", "pwd", folder=f"{folder}/outer/inner").stdout
        == f"{folder}/outer/inner\n"
    )
    closed = f"{folder}/outer/inner && chmod 0 .."
    assert inside(jails, "user2", "open", "pwd", folder=closed).stdout == "/home/user2\n"


@pytest.mark.slow
def test_a_damaged_jail_is_refused_and_mended(jails):
    lab = jails
    inside(lab, "user2", "open", "echo kept >/opt/apps/kept; echo kept >~/kept")
    program = f"$(echo {STATE}/trees/*/root/usr/bin/make)"
    lab.ssh(NODE, f"cp -p {program} /tmp/make && printf X 1<>{program} && touch -r /tmp/make {program}")
    assert "/usr/bin/make changed" in refusal(inside(lab, "user2", "open", "true", check=False))
    jail(lab, "user2", "refresh open")
    inside(lab, "user2", "open", "make --version; rm /opt/apps/kept ~/kept")


@pytest.mark.slow
def test_a_refresh_follows_the_file_and_leaves_clones_until_they_ask(jails, clone):
    lab = jails
    inside(lab, "user2", f"--root {clone}", "touch /etc/changed /opt/apps/kept")
    try:
        with lab.edited(lambda file: file["environment"]["variables"].update(FRESH="yes")):
            lab.clustertool("jail", "refresh", "open")
        inside(lab, "user2", "open", 'test "$FRESH" = yes')
        inside(lab, "user2", clone, 'test -z "$FRESH"; test -e /etc/changed')
        assert "--force" in refusal(jail(lab, "user2", f"refresh {clone}", check=False))
        jail(lab, "user2", f"refresh --force {clone}")
        inside(lab, "user2", clone, 'test "$FRESH" = yes; test ! -e /etc/changed; test -e /opt/apps/kept')
    finally:
        lab.clustertool("jail", "refresh", "open")


@pytest.mark.slow
def test_sessions_of_a_clone_see_each_other(jails, clone):
    script = "test ! -e /etc/signal; echo in; until [ -e /etc/signal ]; do sleep 0.1; done; echo seen"
    command = jails.ssh_command(NODE, f"clustertool jail enter {clone} -- sh -ec '{script}'", "user2")
    with started(jails, command) as (process, _):
        inside(jails, "user2", f"--root {clone}", "touch /etc/signal")
        assert process.communicate(timeout=30)[0] == b"seen\n"


@pytest.mark.slow
def test_a_terminal_works_in_a_jail(jails):
    keys = "sleep 1 & fg; tty; echo $CLUSTERTOOL_JAIL-$((6*7)); exit 3\n"
    done = jail(jails, "user2", "enter", stdin=keys, options=["-tt"], check=False)
    assert (done.returncode, "open-42" in done.stdout, "/dev/console" in done.stdout) == (3, True, True), (
        done.stdout
    )
    assert "no job control" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"path": "/etc/motd.d/x"}, "/etc/motd.d/x is outside /opt/apps"),
        ({"path": "/opt/apps/bad/x", "attributes": "%attr(4755,root,root)"}, "setuid"),
        ({"path": "/opt/apps/bad/x", "extra": "%post\ntrue"}, "scriptlets"),
    ],
)
def test_an_rpm_that_reaches_too_far_is_refused(jails, folder, spec, cause):
    before = production(jails)
    good = build_plain(jails, "user2", folder, "good", "/opt/apps/good/x")
    bad = build_plain(jails, "user2", folder, "bad", **spec)
    assert cause in refusal(jail(jails, "staff1", f"publish {good} {bad}", folder, check=False))
    as_user(jails, "user2", f"truncate -s -20 {folder}/{good}")
    assert "damaged" in refusal(jail(jails, "staff1", f"publish {good}", folder, check=False))
    assert production(jails) == before


@pytest.mark.slow
def test_a_restricted_package_stays_in_its_group(jails, folder):
    lab = jails
    rpm = build_plain(lab, "staff1", folder, "secret", "/opt/apps/secret/x", "--jail restricted")
    as_user(lab, "user2", f"test ! -r {folder}/{rpm}")
    for arguments in (f"publish --jail open {rpm}", f"install {rpm}"):
        assert "built in restricted" in refusal(jail(lab, "staff1", arguments, folder, check=False))
    jail(lab, "staff1", f"publish {rpm}", folder)
    try:
        as_user(lab, "staff1", "cat /opt/apps/secret/x")
        assert "denied" in refusal(as_user(lab, "user2", "cat /opt/apps/secret/x", check=False))
        assert "secret" not in jail(lab, "user2", "list --published").stdout
        refusal(jail(lab, "user2", "publish --remove secret-1", check=False))
    finally:
        jail(lab, "staff1", "publish --remove secret-1")


@pytest.mark.slow
def test_a_member_who_is_no_admin_publishes_only_where_the_file_says_so(jails, folder):
    rpm = build_plain(jails, "user2", folder, "mine", "/opt/apps/mine/x")
    assert "may publish from no jail" in refusal(jail(jails, "user2", f"publish {rpm}", folder, check=False))
    try:
        with jails.edited(lambda file: file["jails"]["open"].update(publishers="members")):
            jails.deploy()
            jail(jails, "user2", f"publish {rpm}", folder)
            jails.ssh("nid00001", "test -e /opt/apps/mine/x")
            jail(jails, "user2", "publish --remove mine-1")
    finally:
        jails.deploy()


@pytest.mark.slow
def test_only_a_sure_answer_lets_a_package_be_replaced(jails, folder):
    lab, path = jails, "/opt/apps/data/x"
    first, second = (build_plain(lab, "user2", folder, "data", path, release=n) for n in (1, 2))
    jail(lab, "staff1", f"publish {first}", folder)
    script = f"#!/bin/sh\nexec <{path}\ntouch {folder}/open\nsleep 300\n"
    job = as_user(lab, "user1", "sbatch --parsable -w nid00001 -o /dev/null", stdin=script).stdout.strip()
    try:
        lab.wait_until(NODE, f"test -e {folder}/open")
        assert f"job {job}" in refusal(jail(lab, "staff1", f"publish {second}", folder, check=False))
        for node, program in (
            ("nid00001", "/usr/local/libexec/clustertool/jail-usage"),
            (NODE, "/usr/bin/squeue"),
        ):
            lab.ssh(node, f"chmod a-x {program}")
            try:
                assert "unknown whether" in refusal(
                    jail(lab, "staff1", f"publish {second}", folder, check=False)
                )
            finally:
                lab.ssh(node, f"chmod a+x {program}")
        assert lab.ssh(NODE, f"cat {path}").stdout == "1\n"
        jail(lab, "staff1", f"publish --force {second}", folder)
        assert lab.ssh(NODE, f"cat {path}").stdout == "2\n"
    finally:
        as_user(lab, "root", f"scancel {job}")
        wait_for_end(lab, job)
        jail(lab, "staff1", "publish --remove data-1")


@pytest.mark.slow
def test_the_controller_makes_a_tree_on_first_use_and_builds_from_its_own_files(jails):
    lab = jails
    lab.clustertool("jail", "rm", "--force", "restricted")
    assert "jail refresh restricted" in refusal(inside(lab, "staff1", "restricted", "true", check=False))
    (lab.folder / "my spec.spec").write_bytes(
        b"\xef\xbb\xbf" + lab.clustertool("jail", "skeleton").stdout.replace("\n", "\r\n").encode()
    )
    build = ("jail", "build", "--jail", "restricted", "my spec.spec")
    assert "needs hello-1.0.tar.gz" in refusal(lab.clustertool(*build, check=False))
    makefile = b"all:\ninstall:\n\tinstall -D /bin/true $(DESTDIR)$(PREFIX)/bin/hello\n"
    with tarfile.open(lab.folder / "hello-1.0.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("hello-1.0/Makefile")
        member.size = len(makefile)
        archive.addfile(member, io.BytesIO(makefile))
    lab.clustertool("jail", "publish", *lab.clustertool(*build).stdout.split())
    try:
        as_user(lab, "staff1", "module load hello && $TACC_HELLO_BIN/hello")
        as_user(lab, "user1", "module avail && module load gcc && ! module load hello")
    finally:
        lab.clustertool("jail", "publish", "--remove", "tacc-hello-1.0")
