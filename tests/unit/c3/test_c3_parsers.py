import contextlib
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.c3.arguments import Arguments, Definition
from clustertool.c3.conf import parse_conf
from clustertool.errors import ClustertoolError
from clustertool.fanout.quoting import quote_pattern

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

CONF = """\
stray words
CLUSTER one { # comment
    outer:inner

    # after a blank line
    dead placeholder
    node[08-11]
    Exclude 7
    exclude 9
    exclude [11-12]
    solo.example.org
}
cluster two {
    :far
}
"""


@pytest.mark.parametrize("text", [CONF, CONF.replace("\n", "\r\n"), CONF.replace("    ", "\t")])
def test_c3_conf(text):
    one, two = parse_conf(text, "c3.conf").values()
    assert (one.external, one.internal, two.external, two.internal) == ("outer", "inner", None, "far")
    assert one.nodes == ["placeholder", "node08", "node09", "node10", "node11", "solo.example.org"]
    assert one.offline == {0, 2, 4}


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("h\nn[1,2]\n}", ":3: expected NAME"),
        ("h\nn[3-1]\n}", ":3: the range 3-1 runs backwards"),
        ("h\ndead n[1-2]\n}", ":3: `dead` takes one node"),
        ("h\nn1\nexclude 1\n}", ":4: `exclude` must come directly after a range"),
        ("h\n-oProxyCommand\n}", ":3: expected NAME"),
        ("h\nn[1-999999999999]\n}", ":3: more than 200,000"),
        (":h\nn1\n}", ":3: a is an indirect cluster"),
        ("}", ":2: cluster a has no head"),
        ("h", ":2: cluster a has no closing"),
        ("h\n}\ncluster a {", ":4: cluster a is defined twice"),
    ],
)
def test_errors_name_their_line(body, complaint):
    with pytest.raises(ClustertoolError, match=f"^c3.conf{complaint}"):
        parse_conf("cluster a {\n" + body, "c3.conf")


@quick
@given(st.integers(0, 120), st.integers(0, 30), st.integers(1, 4), st.lists(st.integers(0, 160)))
def test_excludes_take_out_exactly_the_numbers_named(first, extra, width, excluded):
    lines = [
        "cluster a {",
        "h",
        "x",
        f"n[{first:0{width}}-{first + extra}]",
        *(f"exclude {n}" for n in excluded),
        "}",
    ]
    cluster = parse_conf("\n".join(lines), "f")["a"]
    online = [name for position, name in enumerate(cluster.nodes) if position not in cluster.offline]
    assert online == ["x", *(f"n{n:0{width}}" for n in range(first, first + extra + 1) if n not in excluded)]


@quick
@given(st.lists(st.sampled_from([*CONF.splitlines(), "{", "exclude", "a:b:c", "n[1-2] }", "٣"]), max_size=12))
def test_any_mix_of_lines_is_read_or_refused(lines):
    try:
        clusters = parse_conf("\n".join(lines), "f")
    except ClustertoolError as error:
        assert error.message.startswith("f:")
    else:
        assert all(
            each.internal and each.offline <= set(range(len(each.nodes))) for each in clusters.values()
        )


@pytest.mark.parametrize(
    "words",
    [
        ["-p", "-f", "x", ":0-3,5", "bob@other:", "ls", "-l"],
        ["-p -f x :0-3,5 bob@other: ls -l"],
        ["--pipe", "--file=x", ":", "0", "-", "3,", "5", "bob@other:", "ls -l"],
    ],
)
def test_a_command_line_reads_the_same_however_it_was_split(words):
    arguments = Arguments("cexec", words)
    assert arguments.options == {"pipe": [""], "file": ["x"]}
    assert arguments.definitions == [
        Definition(None, None, [range(4), range(5, 6)]),
        Definition("bob", "other", None),
    ]
    assert " ".join(arguments.operands) == "ls -l"


@pytest.mark.parametrize(
    "words", [["-pi", "x"], ["-f", "a", "-f", "b"], ["-f"], [":0", ":1", "x"], [":0", "-w", "n"]]
)
def test_bad_command_lines(words):
    with pytest.raises(ClustertoolError):
        Arguments("cexec", words)


@quick
@given(st.lists(st.text(" ab:-0'*", max_size=6), max_size=4), st.text(" ab-=", min_size=1).filter(str.strip))
def test_operands_and_values_arrive_untouched(operands, value):
    arguments = Arguments("cpush", ["-x", value, ":0", "--", *operands])
    assert (arguments.value("exclude"), arguments.operands) == (value, operands)


@quick
@given(st.lists(st.text(" -:,0a@=pf\n", max_size=5), max_size=5))
def test_no_command_line_crashes_or_invents_an_operand(words):
    with contextlib.suppress(ClustertoolError):
        assert all(operand in " ".join(words) for operand in Arguments("crm", words).operands)


def test_patterns_without_wildcards_reach_the_shell_as_they_are(tmp_path):
    names = ["a b", "$(x)", "`x`", "it's", '"', "a;b", "[$(x)]", "{a,b}", "\\", "a\nb", "#", "x~"]
    script = "printf '%s\\0' " + " ".join(map(quote_pattern, names))
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True).split("\0")[:-1] == names
    assert shlex.split(quote_pattern("~/a b*")) == ["~/a b*"]


@pytest.mark.parametrize(
    "line",
    [
        "crm -o /srv/x -w n001",
        "crm /srv/x -n",
        "crm /srv/x :0",
        "cpush a b --exclude=c",
        "cshutdown :0 t 0 -r",
        "crm main: '1 a.txt'",
        "crm :0 'main: x'",
    ],
)
def test_operands_that_would_be_misread_need_two_dashes(line):
    name, *words = shlex.split(line)
    with pytest.raises(ClustertoolError) as refusal:
        Arguments(name, words)
    assert "put -- before" in refusal.value.hint
    assert Arguments(name, ["--", *words]).operands == words
    assert Arguments("cexec", ["ls", *words]).operands == ["ls", *words]
