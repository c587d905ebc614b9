"""What `check` says of queue policy."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.model.load import load_cluster
from clustertool.model.problems import BadFileError
from clustertool.model.slurm import minutes

FILE = """\
version: 1
name: demo
target: lab
networks: {compute: {subnet: 10.1.0.0/24}}
nodes:
  boot: {groups: [boot, eslogin], addresses: {compute: 10.1.0.1}}
  sdb: {groups: [sdb], addresses: {compute: 10.1.0.2}}
  n1: {groups: [compute], addresses: {compute: 10.1.0.3}}
users: {ada: {uid: 2001}}
storage: {/home: {server: boot}}
slurm: {%s}
"""


def load(tmp_path, slurm):
    (tmp_path / "cluster.yml").write_text(FILE % slurm)
    return load_cluster(tmp_path / "cluster.yml")


@pytest.mark.parametrize(
    ("slurm", "message"),
    [
        ("policy: {partitions: {nomral: {}}}", "there is no partition 'nomral'"),
        ("policy: {extensions: {ada: {max_time: a week}}}", "is not a Slurm time limit"),
        ("policy: {blocked_accounts: {physics: over}}", "there is no account 'physics'"),
        ("policy: {file_systems: [/scratch]}", "there is no file system '/scratch'"),
        ("policy: {ssh_keys: true}", "the filter runs on sdb, which lacks /home"),
        ("policy: {blokced: {}}", "unknown key 'blokced'"),
        ("policy: true, settings: {JobSubmitPlugins: lua}", "would replace the site's"),
        ("idev: {partition: debug}", "there is no partition 'debug'"),
        ("idev: {flags: [--mem, 4G]}", "'4G' is not a flag"),
        ("qos: {normal: {users: [ada]}}", "every job that names none"),
        ("reservations: {r: {nodes: boot}}", "not in the compute group"),
        ("reservations: {r: {start: tomorrow}}", "not a local date and time"),
        ("reservations: {r: {duration: 60}}", "a duration but no start"),
        ("reservations: {r: {start: 2030-01-01, duration: 2-0, repeat: daily}}", "must end before"),
        ("reservations: {r: {users: ada, accounts: default}}", "more than one of"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, slurm, message):
    with pytest.raises(BadFileError) as caught:
        load(tmp_path, slurm)
    (problem,) = caught.value.problems
    assert (problem.place.line, message in problem.message) == (11, True), problem


def test_a_misspelt_user_is_doubted_and_a_directorys_is_not(tmp_path):
    (warning,) = load(tmp_path, "policy: {blocked: {adaa: spam, grace: spam}}").warnings
    assert warning.hint == "did you mean ada?"


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 99), st.integers(0, 23), st.integers(0, 59))
def test_each_way_to_write_a_time_agrees(days, hours, rest):
    total = (days * 24 + hours) * 60 + rest
    spellings = [str(total), f"{total}:00", f"{days * 24 + hours}:{rest}:00", f"{days}-{hours}:{rest}"]
    assert {minutes(text) for text in spellings} == {total}
    assert (minutes(f"{days}-{hours}"), minutes(f"{days}-{hours}:{rest}:01")) == (total - rest, total + 1)
