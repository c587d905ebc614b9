import csv
import io
from html.parser import HTMLParser

import pytest

from clustertool.errors import UsageError
from tests.support.alps import job_lines, log_text

HOUR = 3600
HOSTILE = '=cmd|"</title><script>x</script>\x1b[2J;@x'


@pytest.fixture(autouse=True)
def _five_jobs(site):
    halves = [(0, HOUR, "md", "20-23"), (0, HOUR // 2, "md", "24-27")]
    jobs = [
        job_lines(1, 0, HOUR, "0-7", [(0, HOUR, "solver", "0-7")], uid=0),
        job_lines(2, 0, 2 * HOUR, "10-17", [(0, HOUR, "solver", "10"), (HOUR, 2 * HOUR, HOSTILE, "11")]),
        job_lines(3, 0, HOUR, "20-27", halves),
        job_lines(4, 0, HOUR, "30-31", [(0, HOUR, "coupled", "30-31")]),
        job_lines(5, 0, HOUR, "40", []),
    ]
    site.convert({"apsched0303": log_text(*jobs)})


def test_kinds(site):
    assert site.ask("kind jobs launches node_hours idle_node_hours") == [
        ("single", 1, 1, 8, 0),
        ("sequential", 1, 2, 16, 14),
        ("parallel", 1, 2, 8, 2),
        ("mpmd", 1, 1, 2, 0),
        ("none", 1, 0, 1, 1),
    ]
    assert site.ask("job", "jobs", "--kind", "MPMD") == [("4",)]


@pytest.mark.parametrize(("threshold", "jobs"), [(4, []), (5, [("3",)]), (8, [("3",)]), (9, [])])
def test_packing(site, threshold, jobs):
    assert site.ask("job", "packed", "--threshold", str(threshold)) == jobs


def test_idleness_storms_and_totals(site):
    assert site.ask("job idle_percent", "idle") == [("2", 88), ("3", 25), ("5", 100)]
    assert site.ask("job", "storms", "--rate", "2") == [("3",)]
    assert site.ask("application users jobs launches node_hours", "applications")[:2] == [
        ("solver", 2, 2, 2, 9),
        ("md", 1, 1, 2, 6),
    ]
    assert site.ask("user jobs node_hours", "users") == [("54321", 3, 26), ("root", 1, 8), ("", 1, 1)]


@pytest.mark.parametrize(
    ("node", "time", "found"),
    [
        ("25", "00:10", [("3", "md")]),
        ("nid00025", "00:45", [("3", "(reserved, no launch)")]),
        ("25", "01:01", []),
        ("9", "00:10", []),
    ],
)
def test_what_ran_on_a_node(site, node, time, found):
    assert site.ask("job command", "running", "--node", node, "--at", f"2011-03-03 {time}") == found


def test_filters_and_limits(site):
    assert len(site.ask("job", "jobs", "--since", "2011-03-03", "--until", "2011-03-03")) == 5
    assert (
        site.ask("job", "jobs", "--since", "2011-03-04")
        == site.ask("job", "jobs", "--until", "2011-03-02")
        == []
    )
    assert site.ask("job", "jobs", "--user", "root") == site.ask("job", "jobs", "--job", "1") == [("1",)]
    assert "and 3 more" in site.usage("jobs", "--limit", "2")
    assert len(site.ask("job", "jobs", "--records", "out/20110303_launches")) == 5


def test_bare_aprundat_files_are_records_too(site):
    (site.out / "20110303_launches").unlink()
    assert site.ask("kind jobs") == [("single", 2), ("sequential", 1), ("parallel", 1)]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = [], "", set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links |= {value[0] for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data


def test_a_users_text_stays_text(site):
    shown = HOSTILE.replace("\x1b", "\\x1b")
    assert "'" + shown.replace(";@", ";'@") in [
        row[0] for row in csv.reader(io.StringIO(site.usage("applications", "--format", "csv")))
    ]
    assert shown in site.usage("applications")
    assert shown in site.report("out/20110303_aprundat")
    assert (HOSTILE,) in site.ask("application", "applications")
    site.usage("--threshold", "8", "-o", "page.html")
    page = Page((site.folder / "page.html").read_text())
    assert ("script" in page.tags, shown in page.text, page.links) == (False, True, {"#"})
    assert (page.tags.count("svg"), page.tags.count("path")) == (5, 6)
    assert (site.folder / "page.html").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"format":1', '"format":2'), "has format 2"),
        (lambda text: text[:-9], "cut short"),
    ],
)
def test_records_that_cannot_be_trusted_are_refused(site, change, message):
    path = site.out / "20110303_launches"
    path.write_text(change(path.read_text()))
    with pytest.raises(UsageError, match=f"20110303_launches .*{message}"):
        site.usage()


@pytest.mark.parametrize(
    ("arguments", "missing"), [(["packed"], "--threshold"), (["running", "--node", "1"], "--at")]
)
def test_a_question_names_what_it_lacks(site, arguments, missing):
    assert missing in site.usage(*arguments, status=2)
