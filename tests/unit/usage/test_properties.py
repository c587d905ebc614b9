"""Seeded: the parsers against what was written, and the figures against counting second by second."""

import random

import pytest

from clustertool.usage import nodes, sacct
from clustertool.usage.records import Launch, make_job
from tests.support.alps import job_lines, log_text

LETTERS = 'ab ;|"\\<é:,-09'
DAY_BEGAN = 1299139200


@pytest.fixture(params=range(8))
def rng(request):
    return random.Random(request.param)


def some_nodes(rng):
    return nodes.union(map(str, rng.sample(range(12), rng.randint(1, 6))))


def some_launches(rng):
    starts = [rng.randrange(150) for _ in range(rng.randint(1, 8))]
    return [
        (at, at + rng.randrange(50), f"x{''.join(rng.choices(LETTERS, k=6))}x", some_nodes(rng))
        for at in starts
    ]


def test_figures_agree_with_counting(rng):
    for _ in range(15):
        launches = [
            Launch(start, end, "", "", command, used) for start, end, command, used in some_launches(rng)
        ]
        job = make_job("1", "", 0, 200, "0-11", launches)
        widths = [
            len(
                {
                    name
                    for each in launches
                    if each.start <= second < each.end
                    for name in nodes.names(each.nodes)
                }
            )
            for second in range(200)
        ]
        assert (job.busy, job.peak) == (sum(widths), max(job.widest, *widths))
        assert job.burst == max(sum(at <= each.start < at + 60 for each in launches) for at in range(200))


def test_what_is_logged_is_read_back(site, rng):
    jobs = {number: some_launches(rng) for number in range(1, 9)}
    site.convert({"apsched0303": log_text(*(job_lines(n, 0, 200, "0-11", own) for n, own in jobs.items()))})
    wanted = sorted(
        (str(n), DAY_BEGAN + a, DAY_BEGAN + b, *rest) for n, own in jobs.items() for a, b, *rest in own
    )
    for records in ("out", "out/20110303_aprundat"):
        assert sorted(site.ask("job start end command nodes", "launches", records=records)) == wanted


def test_no_damage_is_fatal_or_harms_another_job(site, rng):
    def damaged(text):
        lines = [list(line) for line in text.splitlines()]
        for line in rng.choices(lines, k=len(lines)):
            at = rng.randrange(len(line))
            line[at : at + rng.randrange(3)] = rng.choices(LETTERS + "\0", k=rng.randrange(3))
        return "".join("".join(line) + "\n" for line in lines)

    log = damaged(log_text(*(job_lines(n, 0, 200, "0-11", some_launches(rng)) for n in range(1, 9))))
    syslog = (
        "Mar  3 00:00:02 nid00008 pbs_mom: set_job, /some/tool --confirm -p 1 -j 1.nid00003 -a 501\n"
        'Mar  3 00:00:02 nid00008 aprun[88]: apid=100001, Starting, user=1, cmd_line="aprun x", num_nodes=4\n'
    )
    console = (
        "[2011-03-03 00:01:00][c0-0c0s4n0] Out of memory: Killed process 77 (x). apid: 100001\n"
        "[2011-03-03 00:01:00][c0-0c0s4n0] x[77]: segfault at 0\n"
    )
    log += log_text(job_lines(7777, 300, 400, "5", [(300, 400, "whole", "5")]))
    done = site.convert({"apsched0303": log}, syslog=damaged(syslog * 20), console=damaged(console * 20))
    assert "damaged lines skipped" in done.stderr
    assert site.lines(20110303)[-1] == f"7777;5;{DAY_BEGAN + 300};{DAY_BEGAN + 400};54321;whole;5"
    assert "<svg" in site.usage("--format", "html")


def test_any_name_survives_sacct(rng):
    rows = [
        sacct.Row(str(number), *("".join(rng.choices(LETTERS + "\n", k=rng.randrange(5))) for _ in range(9)))
        for number in range(30)
    ]
    assert sacct.parse("".join("@@".join(row) + "@@\n" for row in rows), "@@") == rows
