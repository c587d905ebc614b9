import contextlib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.model.document import read_yaml
from clustertool.model.problems import BadFileError

QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)
TEXT = st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=6).filter(
    lambda text: text != "<<"
)
TREES = st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=10)


@pytest.mark.parametrize("text", ["52:54:00:12:34:56", "12:00:00", "no", "0644", "24.10", "1e3", "null"])
def test_scalars_stay_text(text):
    assert read_yaml(f"key: {text}", "f").data == {"key": text}


def test_merge_keys_yield_to_own_keys_and_keep_their_lines():
    document = read_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n", "f")
    assert document.data["c"] == {"x": "3", "y": "1", "z": "2"}
    assert [document.line("c", key) for key in ("x", "y", "z", "absent")] == [4, 1, 2, 3]


def _chain(item):
    return "a0: &a0 [x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} {item.replace('@', f'*a{n}')}\n" for n in range(50)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: 1\nb: 2\na: 3", "f:3: 'a' is given twice, first at f:1"),
        ("a: 1\nb: [x,\nc: 2\nd: 3", "f:2: not valid YAML"),
        ("a:\xa01\nb: 2", "line 1 holds a no-break space"),
        ("```yaml\na: 1\n```", "Markdown"),
        ("a:\n\tb: 1", "not tabs"),
        ("a: 1\nb: @compute", "f:2: not valid YAML"),
        ("a: !!python/name:os.system x", "has no meaning"),
        ("a: 1\n---\nb: 2", "f:2: a second YAML document"),
        ("a: &a [*a]", "no anchor &a"),
        ("a: 1\nb: \x01", "f:2: the file holds a control character"),
        ("a: {{ x }}", "a key must be text"),
        pytest.param("[" * 100_000, "nested more than 40", id="nesting"),
        pytest.param(_chain("[@]"), "nested more than 40", id="nesting by aliases"),
        pytest.param(_chain("[@, @, @, @]"), "aliases expand", id="alias bomb"),
        pytest.param(_chain("{<<: [@, @, @, @]}"), "aliases expand", id="merge bomb"),
        pytest.param(f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "aliases expand", id="long text bomb"),
    ],
)
def test_refusals(text, expected):
    with pytest.raises(BadFileError) as caught:
        read_yaml(text, "f")
    assert expected in str(caught.value)


@QUICK
@given(TREES, st.booleans())
def test_reads_what_pyyaml_writes(tree, flow):
    assert read_yaml(yaml.safe_dump(tree, default_flow_style=flow), "f").data == tree


@QUICK
@given(st.text("ab1 \n\t:-[]{},&*!<?#'\"|%", max_size=30))
def test_any_text_is_read_or_refused_cleanly(text):
    with contextlib.suppress(BadFileError):
        assert isinstance(read_yaml(text, "f").data, str | list | dict)
