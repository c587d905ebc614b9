"""Empty never means all, and what is refused is refused before any node is contacted."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from clustertool.fanout.fleet import stop_holder

DISKS = "groups: {compute: {boot: disk}}"


@pytest.fixture(scope="module")
def runtime():
    with tempfile.TemporaryDirectory() as folder:
        yield folder
        stop_holder(folder)


@pytest.fixture
def run(site, runtime):
    site.write(DISKS)
    Path("ssh").write_text(f"#!/bin/sh\ntouch {Path.cwd()}/contacted; exit 255\n")
    Path("ssh").chmod(0o755)
    environment = os.environ | {"CLUSTERTOOL_RUNTIME_DIR": runtime, "CLUSTERTOOL_SSH": f"{Path.cwd()}/ssh"}
    environment |= {"CLUSTERTOOL_FILE": "cluster.yml", "C3_CONF": "", "C3_RSH": ""}

    def command(program, *words):
        argv = [Path(sys.executable).with_name(program), *words]
        done = subprocess.run(argv, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        return done.returncode, done.stdout + done.stderr, Path("contacted").exists()

    return command


@pytest.mark.parametrize(
    "command",
    [
        ["reboot", "--force"],
        ["reboot", "--rolling"],
        ["install", "--yes", "--force"],
        ["install", "--disarm"],
    ],
)
def test_no_selection_and_an_empty_one_are_refused(run, command):
    for selection, expected in (([], "Missing argument"), ([""], "the node selection is empty")):
        status, said, contacted = run("clustertool", *command, *selection)
        assert (status, expected in said, contacted) == (2, True, False), said


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--reboot", "compute"], "say which nodes"),
        (["--unassign"], "say which nodes"),
        (["-w", "", "compute"], "empty value"),
        (["", "compute"], "say which nodes"),
        (["-w", "@compute!@compute", "compute"], "selects no node"),
        ([":9", "compute"], "no position 9"),
        ([":0", ""], "name one image"),
        (["--unassign", ":0", "compute"], "name one image"),
        (["--nolilo", ":0", "compute"], "LILO is not supported"),
        (["--head", "compute"], "is not valid"),
        (["-w", "head", "compute"], "head does not boot from head"),
    ],
)
def test_cpushimage_refuses(run, words, expected):
    status, said, contacted = run("cpushimage", *words)
    assert (status, expected in said, contacted) == (1, True, False), said


def test_a_dry_run_contacts_nothing_and_a_real_one_does(run):
    assert run("cpushimage", "-n", "-r", ":1-2", "gpu") == (
        0,
        "would assign gpu to n[02-03], and reboot\n",
        False,
    )
    assert run("cpushimage", ":1-2", "gpu")[::2] == (1, True)


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        (["install", "--yes", "@all"], 2, "head is not installed to disk"),
        (["install", "--yes", "n01"], 1, "n01 may have jobs"),
        (["reboot", "n01"], 1, "n01 may have jobs"),
        (["reboot", "--force", "@all"], 2, "could not be watched while head reboots"),
        (["reboot", "--rolling", "head"], 1, "head is the Slurm controller"),
        (["reboot", "--rolling", "--batch", "0", "n01"], 2, "not a batch size"),
    ],
)
def test_the_guard(run, words, status, expected):
    found, said, _ = run("clustertool", *words)
    assert (found, expected in said) == (status, True), said
