import pytest
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.errors import UsageError
from clustertool.model import ranges
from clustertool.model.selection import select_nodes

QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)
NAMES = st.builds(
    lambda prefix, number, width, suffix: prefix + str(number).zfill(width) + suffix,
    st.sampled_from(["a", "r1c"]),
    st.sampled_from([0, 1, 2, 8, 9, 10, 11, 99, 100, 101]),
    st.integers(1, 3),
    st.sampled_from(["", "", "", "-ib"]),
)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a1,a01", "a1 a01"),
        ("n[03-04],n[007-008]", "n03 n04 n007 n008"),
        ("r[1-2]c[09-10]", "r1c09 r1c10 r2c09 r2c10"),
        ("n[9-10,1]x", "n9x n10x n1x"),
        ("n[1-5/2]", "n1 n3 n5"),
    ],
)
def test_expand(text, names):
    assert ranges.expand(text) == names.split()


@pytest.mark.parametrize("text", ["a[1,01]", "n[01-04,007-009]", "n[8-11]", "boot,r2c[1-2],r10c[1-2]"])
def test_fold(text):
    assert ranges.fold(reversed(ranges.expand(text))) == text


def test_fold_keeps_runs_within_slurms_limit():
    assert ranges.fold(ranges.expand("n[1-70000]")) == "n[1-65536,65537-70000]"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a,",
        "n[1-2",
        "n]",
        "n[]",
        "n[3-1]",
        "n[01-4]",
        "n[1-04]",
        "n[a-c]",
        "n[1-2/0]",
        "a[1-999]b[1-999]",
    ],
)
def test_bad_ranges(text):
    with pytest.raises(UsageError):
        ranges.expand(text)


@QUICK
@given(st.sets(NAMES, min_size=1))
def test_folding_loses_nothing_and_clustershell_agrees(names):
    folded = ranges.fold(names)
    assert sorted(ranges.expand(folded)) == sorted(names)
    assert set(NodeSet(folded, resolver=RESOLVER_NOGROUP)) == names


@QUICK
@given(st.text("a01[],-/", max_size=12))
def test_count_agrees_with_expand(text):
    try:
        names = ranges.expand(text)
    except UsageError:
        return
    assert ranges.count(text) == len(names)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (None, "head n01 n02 n03 n04"),
        ("n02, head", "head n02"),
        ("@compute!n[01,03]", "n02 n04"),
        ("@all!@compute,n04", "head n04"),
        ("@boot&@sdb", "head"),
    ],
)
def test_selection(site, text, names):
    assert [node.name for node in select_nodes(site.load(), text)] == names.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "empty"),
        (" ", "empty"),
        ("!n01", "empty part"),
        ("@compute!", "empty part"),
        ("@eslogin", "selects no node"),
        ("compute", "write @compute"),
        ("@comptue", "did you mean @compute"),
        ("@compute!n1", "did you mean n01"),
    ],
)
def test_bad_selections(site, text, expected):
    with pytest.raises(UsageError, match=expected):
        select_nodes(site.load(), text)
