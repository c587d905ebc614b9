"""The role's collector and a real Slurm with four slurmds, in one container."""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from clustertool.cli.usage import usage
from clustertool.usage.keeper import FOLDER, PROGRAM
from tests.support.shells import running_machine


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with running_machine(tmp_path_factory.mktemp("usage"), "--cap-add=NET_ADMIN") as running:
        running.apply("boot", roles=["launch_records"], slurm={"launch_records": True})
        for script in ("four_node_slurm.sh", "jobs.sh"):
            running.root(Path(__file__).with_name(script).read_text())
        running.root(PROGRAM)
        yield running


@pytest.fixture(scope="module")
def ids(machine):
    """By job name."""
    rows = machine.root("sacct -nXPD -S now-1hours -o jobname,jobid").stdout.splitlines()
    return dict(row.split("+")[0].split("|") for row in rows if row.count("|") == 1 and row[0] != "=")


def ask(machine, question, columns, **query):
    done = machine.root(f"{PROGRAM} --answer", json.dumps({"questions": [question], **query}))
    (table,) = json.loads(done.stdout)["tables"]
    return [tuple(row[table["columns"].index(name)] for name in columns.split()) for row in table["rows"]]


@pytest.mark.parametrize(
    ("name", "kind", "reserved", "widest", "peak", "launches"),
    [
        ("single", "single", 4, 4, 4, 1),
        ("sequential", "sequential", 2, 2, 2, 3),
        ("parallel", "parallel", 2, 1, 2, 2),
        ("multi", "mpmd", 2, 2, 2, 1),
        ("het", "mpmd", 3, 3, 3, 1),
        ("script", "single", 1, 1, 1, 1),
        ("direct", "single", 2, 2, 2, 1),
        ("requeued", "single", 1, 1, 1, 1),
    ],
)
def test_real_jobs_are_classified(machine, ids, name, kind, reserved, widest, peak, launches):
    found = ask(machine, "jobs", "kind reserved widest peak launches", job=ids[name])
    assert found == [(kind, reserved, widest, peak, launches)]


def test_each_task_of_an_array_is_a_job(machine, ids):
    array = ids["array"].partition("_")[0]
    assert sorted(ask(machine, "jobs", "job launches", job=array)) == [(f"{array}_1", 1), (f"{array}_2", 1)]


def test_packing_crashes_and_odd_names(machine, ids):
    assert ask(machine, "packed", "job", threshold=2) == [(ids["parallel"],)]
    assert ask(machine, "failures", "job command failure") == [(ids["crash"], "sh", "segfault")]
    assert ("=a|b;<i>",) in ask(machine, "applications", "application")


def test_sacct_can_be_asked_directly(machine, ids, tmp_path, monkeypatch):
    inside = f"podman --runtime=runc exec --env SLURM_TIME_FORMAT {machine.name}"
    (tmp_path / "sacct").write_text(f'#!/bin/sh\nexec {inside} sacct "$@"\n')
    (tmp_path / "sacct").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    since = str(date.today() - timedelta(1))
    done = CliRunner().invoke(usage, ["jobs", "--sacct", "--since", since, "--kind", "parallel", "--json"])
    assert [row["job"] for row in json.loads(done.stdout)["rows"]] == [ids["parallel"]]


def test_a_job_that_still_runs_is_found_on_its_node(machine):
    job = machine.root("sbatch --parsable -w n3 -D /tmp --wrap 'srun sleep 600'").stdout.strip()
    now = machine.root(
        f"until sacct -nj {job}.0 | grep -q 'sleep.*RUNNING'; do sleep 0.2; done; date +%s"
    ).stdout
    assert ask(machine, "running", "job command", node="n3", at=int(now))[-1] == (job, "sleep")
    assert ask(machine, "jobs", "job", job=job) == []


def test_only_root_reads_the_records_and_a_day_comes_out_the_same_again(machine):
    assert machine.root(f"find {FOLDER} -perm /077").stdout == ""
    sums = f"cat {FOLDER}/*_launches | cksum"
    again = f"rm {FOLDER}/{date.today():%Y%m%d}_*; {PROGRAM} --since {date.today() - timedelta(1)}; {sums}"
    assert machine.root(sums).stdout == machine.root(again).stdout


def test_the_timer_is_valid_and_enabled(machine):
    machine.root("systemd-analyze verify /etc/systemd/system/launch-records.*")
    assert machine.root("systemctl is-enabled launch-records.timer").stdout == "enabled\n"


def test_without_slurmdbd_the_collector_fails_and_questions_are_still_answered(machine):
    before = ask(machine, "summary", "kind jobs")
    machine.root("yes | sacctmgr shutdown; while sacct >/dev/null 2>&1; do sleep 0.2; done")
    failed = machine.root(PROGRAM, check=False)
    assert (failed.returncode, "sacct failed" in failed.stderr) == (1, True)
    assert ask(machine, "summary", "kind jobs") == before
