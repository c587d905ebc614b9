"""The parsers of idev and ibrun, and the saved environment as real shells read it."""

import itertools
import json
import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.resources import ROLES

idev, session, ibrun = (
    SimpleNamespace(**runpy.run_path(str(ROLES / path)))
    for path in ("idev/files/idev.py", "idev/files/idev_session.py", "ibrun/files/ibrun.py")
)
seeded = settings(derandomize=True, max_examples=60, deadline=None)
SHOW = "import json, os; print(json.dumps([os.getcwd(), *map(os.getenv, ['V', 'STALE', 'TERM'])]))"


@pytest.mark.parametrize(("program", "kind"), [("bash", "sh"), ("zsh", "sh"), ("tcsh", "csh")])
@settings(seeded, max_examples=25)
@given(text=st.text("ab \t\n'\"`$\\!^*?(){};&|<>#~=%é\udcff", max_size=30))
def test_a_shell_takes_up_what_was_saved(tmp_path_factory, program, kind, text):
    folder = tmp_path_factory.mktemp("saved")
    directory = folder / f"d{text}"
    directory.mkdir()
    present = {"PATH": "/usr/bin:/bin", "STALE": "1", "TERM": "here", "LANG": "C.UTF-8"}
    wanted = {"V": text, "TERM": "there", "LANG": "C.UTF-8", "not a name": "x"}
    lines = session.commands(kind, {"environment": wanted, "directory": str(directory)}, present)
    (folder / "script").write_bytes(os.fsencode("\n".join([*lines, f'{sys.executable} -IS -c "{SHOW}"\n'])))
    done = subprocess.run([program, "-f", folder / "script"], env=present, capture_output=True, check=True)
    assert (json.loads(done.stdout), done.stderr) == ([str(directory), text, None, "here"], b"")


def test_bash_gets_exported_functions():
    saved = {"environment": {"BASH_FUNC_greet%%": "() {  echo 'hi there'\n}"}, "directory": None}
    script = "\n".join([*session.commands("sh", saved, {}), "bash -c greet"])
    assert subprocess.check_output(["bash", "-c", script], text=True) == "hi there\n"


WORDS = [
    "-A",
    "-p",
    "-m",
    "-tpn",
    "-N2",
    "-O",
    "--",
    "-",
    "--mem",
    "--nice=1",
    "5",
    "-5",
    "a b",
    "",
    "-queues",
]


@seeded
@given(st.lists(st.sampled_from(WORDS), max_size=6))
def test_idev_gives_salloc_nothing_but_options(words):
    try:
        options = idev.parse(words)
    except idev.UsageError:
        return
    assert all(option.startswith("-") and option not in ("-", "--") for option in options)
    assert idev.parse(["--", *options]) == options


def test_m_is_minutes_until_the_dashes():
    parsed = idev.parse(["-m", "5", "-tpn", "2", "-p", "gpu", "--nice", "-5", "--", "-m", "cyclic"])
    assert parsed == ["--time=5", "--ntasks-per-node=2", "--partition=gpu", "--nice=-5", "-mcyclic"]


@seeded
@given(st.lists(st.integers(1, 3), min_size=1))
def test_ibrun_expands_what_slurm_folds(counts):
    runs = ((count, len(list(run))) for count, run in itertools.groupby(counts))
    assert ibrun.tasks_on_each_node(",".join(f"{n}(x{r})" if r > 1 else str(n) for n, r in runs)) == counts


@seeded
@given(st.integers(1, 999), st.integers(0, 999), st.lists(st.sampled_from(["-n", "-o", "-h", "a b", "3"])))
def test_what_follows_the_program_is_the_programs(count, offset, arguments):
    words = ["-o", str(offset), "-n", str(count), "./a.out", *arguments]
    assert ibrun.parse(words, {"MY_NSLOTS": "1"}) == (count, offset, ["./a.out", *arguments])
