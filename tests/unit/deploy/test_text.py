import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.cli.plan_view import plan_lines
from clustertool.deploy.diffs import Edit
from clustertool.node import blocks, codec
from clustertool.node.failure import Failure
from clustertool.secrets.kinds import as_entered
from clustertool.secrets.redaction import Redactor

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
lines = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"# BEGIN clustertool other\n", b"\xff\n"])).map(
    b"".join
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@quick
@given(lines, lines, lines, st.sampled_from(["top", "bottom"]))
def test_a_block_can_be_replaced_and_removed_without_a_trace(theirs, first, second, position):
    text = blocks.insert(blocks.insert(theirs, "r", "/f", first, position), "r", "/f", second, position)
    assert blocks.find(text, "r", "/f") == second
    assert blocks.without(text, "r", "/f") == theirs


def test_a_block_without_its_end_is_not_guessed_at():
    with pytest.raises(Failure, match="/f:2: "):
        blocks.without(b"theirs\n# BEGIN clustertool r\nours\ntheirs\n", "r", "/f")


@quick
@given(values)
def test_the_nodes_json_is_the_standard_librarys(value):
    assert json.loads(codec.dumps(value)) == value
    assert codec.loads(json.dumps(value, indent=1).encode()) == value


@quick
@given(lines, lines)
def test_a_diff_accounts_for_every_line(old, new):
    old, new = old.decode("latin-1"), new.decode("latin-1")
    signs = [line[0] for line in Edit.between(old, new).lines()]
    assert signs.count("+") - signs.count("-") == new.count("\n") - old.count("\n")
    assert bool(signs) == (old != new)


def test_secrets_and_terminal_codes_are_taken_out_of_text():
    redact = Redactor([b"pw\n", b"{\nsecond line of a key\n}"])
    assert redact("{ pw } near 'second line of a key'\x1b[2J") == "{ <secret> } near '<secret>'\\x1b[2J"


@pytest.mark.parametrize(
    ("entered", "stored"), [(b"pw\r\n", b"pw"), (b"a\nb\n", b"a\nb\n"), (b"\xff\x01\n", b"\xff\x01\n")]
)
def test_only_a_single_line_loses_its_end(entered, stored):
    assert as_entered(entered) == stored


def test_a_tree_of_files_takes_one_line_unless_all_is_asked_for():
    item = {"kind": "file", "summary": "create", "guarded": False, "lines": []}
    items = [{**item, "subject": f"/usr/local/lib/tool/{number}.py"} for number in range(9)]
    change = {"role": "tool", "nodes": "n1", "outside_rollback": False, "items": items}
    report = {"changes": [change], "jobs": [], "warnings": [], "unknown": [], "changed": "", "in_sync": ""}
    report |= {
        "pending": [],
        "instance_images": [],
        "boot": dict.fromkeys(["images", "identities", "installs", "starts"], ""),
    }
    assert "+ 9 files below /usr/local/lib/tool" in list(plan_lines(report, full=False))[1]
    assert len(list(plan_lines(report, full=True))) == 10
