import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.errors import UsageError
from clustertool.model.mac_table import read_mac_table, with_macs
from clustertool.model.problems import Problems

RANGE = "x[1-2]: {addresses: {login: 10.10.1.9}, macs: m.csv}"
ONE, TWO = "52:54:00:ab:00:01", "52:54:00:ab:00:02"


@pytest.mark.parametrize("written", [ONE.upper(), ONE.replace(":", "-"), "5254.00ab.0001", "525400AB0001"])
def test_every_spelling_is_one_mac(site, written):
    x = f"x: {{addresses: {{login: 10.10.1.9}}, mac: {written}}}"
    assert site.load(nodes=x).nodes["x"].mac == ONE
    error = site.error(nodes=f"{x}\ny: {{addresses: {{login: 10.10.1.8}}, mac: {ONE}}}")
    assert error.startswith(f"cluster.yml:11: y has the MAC {ONE}, as x does at cluster.yml:10")


@pytest.mark.parametrize(
    "table",
    [
        f"\ufeffname,mac\r\nx1,{ONE}\r\nx2,{TWO}",
        f"name,mac\rx1,{ONE}\rx2,{TWO}\r",
        f"sep=;\nRack 4;;\n;;\nMAC Address;Note;Name\n{TWO};a, b;X2\n;;\n{ONE};;x1\n",
        f'"name"\t"mac"\n"x1"\t" {ONE} "\n# spare\nname\tmac\nx2\t{TWO}\t\n',
    ],
)
def test_tables_as_people_save_them(site, table):
    cluster = site.load(nodes=RANGE, files={"m.csv": table})
    assert (cluster.nodes["x1"].mac, cluster.nodes["x2"].mac, cluster.warnings) == (ONE, TWO, ())


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (f"x1,{ONE}\n", "no row with the headings"),
        (f"name,mac\nx1,{ONE}\nx2,{ONE}\n", f"m.csv:3: x2 has the MAC {ONE}, as x1 does at m.csv:2"),
        (f"name,mac\nx1,{ONE}\nx1,{TWO}\n", "m.csv:3: 'x1' is listed twice"),
        (f"name,mac\nx1,{ONE}\nx02,{TWO}\n", "m.csv:3: there is no node 'x02'\n  hint: did you mean x2?"),
        ("name,mac\nx1,5.254E+11\n", "format the column as text"),
        ("name,mac\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_bad_tables(site, table, expected):
    assert expected in site.error(nodes=RANGE, files={"m.csv": table})


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("", "no row for 'x2'"),
        ("x2,\n", "x2 has no MAC"),
        (f"x2,{TWO}\nx3,525400000003", "'x3' are not used"),
    ],
)
def test_a_range_may_grow_or_shrink_before_its_table(site, rows, expected):
    (warning,) = site.load(nodes=RANGE, files={"m.csv": f"name,mac\nx1,{ONE}\n{rows}"}).warnings
    assert expected in warning.message


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.binary(min_size=5, max_size=5)), st.sampled_from(",;\t|"), st.sampled_from(":-. "))
def test_any_table_reads_back(tails, separator, joint):
    macs, problems = [b"\x02" + tail for tail in tails], Problems()
    text = f"name{separator}mac\n" + "".join(
        f"n{n}{separator}{mac.hex(joint)}\n" for n, mac in enumerate(macs)
    )
    rows = read_mac_table(text, "m.csv", problems).values()
    assert [(row.mac, row.place.line) for row in rows] == [
        (mac.hex(":"), n + 2) for n, mac in enumerate(macs)
    ]
    assert not problems.errors


_NOTES = st.text(alphabet=' ab,;"\n\t|é', max_size=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(_NOTES, st.booleans(), st.booleans()), max_size=5),
    st.permutations(["name", "mac", "note"]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_writing_macs_changes_only_their_cells(rows, columns, separator, line_end, mark):
    def saved(is_after):
        text = io.StringIO()
        writer = csv.DictWriter(text, columns, delimiter=separator, lineterminator="\n")
        writer.writeheader()
        for number, (note, has_mac, is_written) in enumerate(rows):
            mac = TWO if is_written and is_after else ONE * has_mac
            writer.writerow({"name": f"X{number}", "mac": mac, "note": note})
        writer.writerows([{"name": "new", "mac": TWO}] * is_after)
        return (mark + "Rack 4\n" + text.getvalue()).replace("\n", line_end).encode()

    macs = {f"x{number}": TWO for number, row in enumerate(rows) if row[2]} | {"new": TWO}
    assert with_macs(saved(False), "m.csv", macs) == saved(True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name,note,mac\nx1", f"name,note,mac\nx1,,{ONE}"),
        ("name, mac\n#x1, old\nx2, ", f"name, mac\n#x1, old\nx2, \nx1,{ONE}\n"),
        (f'name, mac\nx1, "{TWO}" ,kept\n', f"name, mac\nx1, {ONE},kept\n"),
    ],
)
def test_writing_into_untidy_tables(before, after):
    assert with_macs(before.encode(), "m.csv", {"x1": ONE}) == after.encode()


def test_rows_are_not_added_inside_a_quote_that_is_never_closed():
    with pytest.raises(UsageError, match=r"m\.csv.*x2"):
        with_macs(b'name,mac,note\nx1,,"19 inch\n', "m.csv", {"x1": ONE, "x2": TWO})
