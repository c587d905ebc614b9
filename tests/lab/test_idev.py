"""idev and ibrun, as researchers type them."""

import json
import shlex

import pytest

from tests.support.jobs import (
    Terminal,
    as_user,
    clear_queue,
    hop,
    queue,
    submit,
    wait_for_empty_queue,
)

USERS = {"bash": "user1", "zsh": "user3", "tcsh": "user4"}
AWKWARD = """it's "two"\nlines $HOME `id` !x \\ * é"""
PROMPT = r"(?s)nid0000\d.*[$%>] "
# Python sets the scene and reports, so that no test depends on how a shell quotes.
LAUNCH = f"""#!/usr/bin/python3
import os, sys
os.makedirs({AWKWARD!r}, exist_ok=True)
os.chdir({AWKWARD!r})
os.environ.update(AWKWARD={AWKWARD!r}, OMP_NUM_THREADS="7")
del os.environ["CLUSTER_NAME"]
os.execvp("idev", ["idev", *sys.argv[1:]])
"""
REPORT = """#!/usr/bin/python3
import json, os
names = "AWKWARD OMP_NUM_THREADS CLUSTER_NAME LOADEDMODULES PATH SLURM_MPI_TYPE SLURM_JOB_ID".split()
print("REPORT", json.dumps({"host": os.uname()[1], "cwd": os.getcwd(), **{n: os.getenv(n) for n in names}}))
"""
MPI_PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int rank, size, sum; char host[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    gethostname(host, sizeof host);
    printf("rank %d of %d sum %d on %s\n", rank, size, sum, host);
    MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def tools(lab):
    for name, text in {"launch": LAUNCH, "report": REPORT}.items():
        lab.ssh("login1", f"cat >/home/{name} && chmod 755 /home/{name}", stdin=text)
    yield
    lab.ssh("login1", "rm -r /home/launch /home/report; rm -rf /home/*/it?s*")


@pytest.fixture(autouse=True)
def _empty_queue(lab):
    yield
    clear_queue(lab)


def report(text):
    return json.loads(text.partition("REPORT ")[2].splitlines()[0])


@pytest.mark.parametrize("shell", USERS)
def test_directory_variables_and_modules_reach_the_shell_and_later_sessions(lab, tools, shell):
    user = USERS[shell]
    as_user(lab, user, "touch .zshrc")  # or zsh would offer to write one
    with Terminal(lab, user, "module load gcc/12; /home/report; /home/launch -N 2") as terminal:
        at_login = report(terminal.expect(r"REPORT .*\n")[0])
        terminal.expect(PROMPT)
        terminal.type("/home/report\n")
        first = report(terminal.expect(r"REPORT .*\n")[0])
        (job,) = queue(lab)
        changed = {"AWKWARD": AWKWARD, "OMP_NUM_THREADS": "7", "CLUSTER_NAME": None, "SLURM_JOB_ID": job}
        assert first == at_login | changed | {"host": "nid00001", "cwd": f"/home/{user}/{AWKWARD}"}
        assert "gcc/12" in first["LOADEDMODULES"]

        later = hop(lab, user, "nid00002", "/home/report")
        assert (report(later.stdout), later.stderr) == (first | {"host": "nid00002"}, "")
        with Terminal(lab, user, "ssh nid00002") as login:
            login.expect(PROMPT)
            login.type("/home/report; module -t list\n")
            assert report(login.expect(r"REPORT .*\n")[0]) == first | {"host": "nid00002"}
            login.expect("gcc/12")
        as_user(lab, user, "scp -O /etc/hostname nid00002:copied && rm copied .zshrc")

        saved = lab.ssh("nid00002", f"grep -rl AWKWARD /var/spool/idev /tmp /home/{user}").stdout.split()
        assert saved == [f"/var/spool/idev/{job}/saved"]
        assert "Permission denied" in hop(lab, "staff1", "nid00002", f"cat {saved[0]}").stderr
        terminal.type("exit 3\n")
        assert terminal.wait() == 3
    wait_for_empty_queue(lab)
    assert lab.ssh("nid00002", "ls /var/spool/idev").stdout == ""


def test_ctrl_c_while_waiting_and_a_lost_connection_free_the_job(lab):
    with Terminal(lab, "user1", "idev --begin=now+3600") as terminal:
        terminal.expect("queued and waiting")
        terminal.type("\x03")
        terminal.wait()
    wait_for_empty_queue(lab)
    with Terminal(lab, "user1", "idev") as terminal:
        terminal.expect(PROMPT)
        terminal.type("echo started $((6*7)); sleep 600\n")
        terminal.expect("started 42")
        terminal.type("\x03")
        terminal.expect(PROMPT)
        assert queue(lab, "%T %P %l %D") == ["RUNNING development 30:00 1"]
    wait_for_empty_queue(lab)


def test_flags_come_from_idevrc_and_then_the_command_line(lab):
    show = "squeue -hj $SLURM_JOB_ID -o '%a|%P|%l|%D|%C|%j|%k'; echo $ADDED\n"
    as_user(lab, "staff1", "cat >.idevrc", stdin="\ufeff# mine\r\n-A chemistry -m 5\r\n-p normal\r\n")
    try:
        flags = "-N 2 -tpn 2 -m 7 --comment 'a b' -o log --export=ALL,ADDED=yes -- -J mine -m cyclic"
        shown = as_user(lab, "staff1", f"idev {flags}", stdin=show)
        assert shown.stdout == "chemistry|normal|7:00|2|4|mine|a b\nyes\n"
        assert "|staff|5:00|" in as_user(lab, "staff1", "idev -pselect", stdin=f"3\n{show}").stdout
    finally:
        as_user(lab, "staff1", "rm .idevrc")
    assert "development" in as_user(lab, "user1", "idev -queues").stdout
    for flags in (
        "hostname",
        "-m soon",
        "--array=1-2",
        "--overcommit hostname",
        "--no-such-flag",
        "-p staff",
    ):
        refused = as_user(lab, "user1", f"idev {flags}", check=False)
        assert (refused.returncode != 0, refused.stdout, "Granted" in refused.stderr) == (True, "", False)


@pytest.mark.slow
def test_what_the_shell_leaves_behind_gets_its_grace(lab):
    tidy = "trap 'sleep 1; echo saved >result; exit' TERM; : >result; sleep 600 & wait"
    typed = (
        f"setsid sh -c {shlex.quote(tidy)} &>/dev/null </dev/null & until [ -e result ]; do sleep .1; done"
    )
    as_user(lab, "user1", "idev", stdin=typed)
    wait_for_empty_queue(lab)
    assert as_user(lab, "user1", "cat result; rm result").stdout == "saved\n"


@pytest.fixture(scope="module")
def hello(lab):
    as_user(lab, "user1", "mpicc -x c -o hello -", stdin=MPI_PROGRAM)
    yield "./hello"
    as_user(lab, "user1", "rm hello")


def ranks(output):
    return sorted(line for line in output.splitlines() if not line.startswith("TACC:"))


def world(*hosts):
    size = len(hosts)
    return [f"rank {n} of {size} sum {sum(range(size))} on nid0000{host}" for n, host in enumerate(hosts)]


def test_ibrun_makes_one_world_of_the_job_or_of_part_of_it(lab, hello):
    script = f"""
        ibrun {hello}; echo; ibrun -np 3 {hello}; echo; ibrun -n 2 -o 1 task_affinity {hello}; echo
        IBRUN_TASKS_PER_NODE=1 ibrun {hello}; echo; ssh nid00002 'MY_NSLOTS=1 ibrun {hello}' </dev/null; echo
        env -u SLURM_MPI_TYPE -u TACC_MPI_GETMODE -u LMOD_FAMILY_MPI ibrun {hello}
    """
    runs = as_user(lab, "user1", "idev -N 2 -tpn 2", stdin=f"{{ {script} }} </dev/null").stdout.split("\n\n")
    worlds = [(1, 1, 2, 2), (1, 1, 2), (1, 2), (1, 2), (1,), (1, 1, 2, 2)]
    assert [ranks(run) for run in runs] == [world(*hosts) for hosts in worlds]


def test_parts_run_side_by_side_on_cores_of_their_own(lab):
    # Each task waits for all four, so that parts run in turn would never end.
    task = 'touch met/$(hostname)-$(taskset -cp $$ | cut -d" " -f6); '
    task += "until [ $(ls met | wc -l) = 4 ]; do sleep .1; done"
    parts = "".join(f"ibrun -n {n} -o {o} sh -c '{task}' & " for n, o in ((1, 0), (2, 1), (1, 3)))
    script = f"mkdir met; {parts} wait; ls met >parts.out; rm -r met"
    submit(lab, "user1", "-N 2 -n 4 --mem=500 -t 5", script)
    wait_for_empty_queue(lab, timeout=60)
    met = as_user(lab, "user1", "cat parts.out; rm parts.out").stdout.split()
    assert [name.partition("-")[0] for name in met] == ["nid00001"] * 2 + ["nid00002"] * 2


def test_ibrun_passes_on_failure_and_refuses_what_the_job_lacks(lab):
    lines = [
        "-np 1 sh -c 'exit 5'",
        "-np 3 true",
        "-n 2 -o 1 true",
        "-n 1 true",
        "-np 0 true",
        "-np x true",
        "",
    ]
    script = "".join(f"ibrun {line} </dev/null >/dev/null; echo $?\n" for line in lines)
    done = as_user(lab, "user1", "idev -n 2", stdin=script)
    assert done.stdout.split() == ["5", *"111111"]
    assert "needs 3 tasks, and this job has 2" in done.stderr
    assert "under idev" in as_user(lab, "user1", "ibrun true", check=False).stderr
