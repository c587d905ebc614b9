import gzip
import os
from datetime import date, datetime
from pathlib import Path

import pytest

from clustertool.cli.aprun import aprundat
from clustertool.errors import UsageError
from clustertool.usage.apsched import day_of
from tests.support.alps import busy_day, job_lines, log_text

CONFIRMED = "09:15:02: Confirmed apid 700 resId 41 pagg 0 nids: 16-19,32-35\n"
BOUND = "09:15:02: Bound Batch System ID 9001 pagg 550 to resId 41\n"
PLACED = "09:15:07: Placed apid 701 resId 41 pagg 550 uid 54321 cmd solver nids: 16-19\n"
ENDING = (
    "09:40:11: Released apid 701 resId 41 pagg 550 claim\n09:40:30: Canceled apid 700 resId 41 pagg 550\n"
)
LOG = CONFIRMED + BOUND + PLACED + ENDING
LINE = "9001;16-19,32-35;1299172507;1299174011;54321;solver;16-19"


def epoch(text):
    return int(datetime.fromisoformat(text).timestamp())


def set_job(when, job, flag="--confirm"):
    return f"{when} nid00008 pbs_mom: set_job, /some/tool {flag} -p 41 -j {job}.nid00003 -a 550\n"


def test_one_job_from_log_to_report(site):
    done = site.convert({"apsched0303": "09:00:00: Placement is enabled\n" + LOG})
    assert (site.lines(20110303), done.stderr) == ([LINE], "")
    assert site.report("out/20110303_aprundat") == (
        "Job ID  Reserved  Used  Start              End                User   Command\n"
        "9001    8         4     11/03/03 09:15:07  11/03/03 09:40:11  54321  solver\n"
    )
    assert {path.stat().st_mode & 0o077 for path in (site.out, *site.out.iterdir())} == {0}


def test_launches_stand_in_order_of_release_and_m_keeps_jobs_with_several(site):
    several = job_lines(1, 0, 99, "1-3", [(1, 50, "slow", "1"), (2, 9, "a;b c", "2-3")], uid=0)
    site.convert({"apsched0303": log_text(several, job_lines(2, 0, 20, "7", [(1, 15, "x", "7")]))})
    assert [line.split(";", 4)[4] for line in site.lines(20110303)] == [
        "root;a;b c;2-3",
        "54321;x;7",
        "root;slow;1",
    ]
    assert site.report("-m", "out/20110303_aprundat").splitlines()[1:] == [
        "1       3         2     11/03/03 00:00:02  11/03/03 00:00:09  root  a;b c",
        "                  1     11/03/03 00:00:01  11/03/03 00:00:50  root  slow",
    ]


@pytest.mark.parametrize(("first", "second"), [("2011-03-03", "2011-03-04"), ("2010-12-31", "2011-01-01")])
def test_a_job_carries_over_midnight_and_a_day_can_be_run_again(site, first, second):
    def convert(day, text):
        site.convert({f"apsched{day[5:7]}{day[8:]}": text}, year=day[:4])

    convert(first, CONFIRMED + BOUND + PLACED)
    convert(second, ENDING)
    assert site.lines(first.replace("-", "")) == []
    times = f"{epoch(first + 'T09:15:07-08:00')};{epoch(second + 'T09:40:11-08:00')}"
    assert site.lines(second.replace("-", "")) == [f"9001;16-19,32-35;{times};54321;solver;16-19"]
    before = site.files()
    convert(second, ENDING)
    convert(first, CONFIRMED + BOUND + PLACED)
    assert site.files() == before


def test_without_a_year_the_latest_day_that_is_not_in_the_future_is_meant():
    days = [
        day_of(Path(f"apsched{name}"), None, date(2011, 1, 2)) for name in ("0102", "0103", "1231", "0229")
    ]
    assert days == [date(2011, 1, 2), date(2010, 1, 3), date(2010, 12, 31), date(2008, 2, 29)]


@pytest.mark.parametrize(
    ("day", "start", "end", "seconds"),
    [
        ("0313", "01:50:00", "03:10:00", 1200),
        ("1106", "01:50:00", "01:10:00", 1200),
        ("1106", "00:50:00", "02:10:00", 8400),
    ],
)
def test_daylight_saving(site, day, start, end, seconds):
    log = LOG.replace("09:15:02", "00:10:00").replace("09:15:07", start).replace("09:40:11", end)
    site.convert({f"apsched{day}": log})
    ((began, ended),) = site.ask("start end", "launches")
    assert ended - began == seconds


def test_a_line_slightly_out_of_order_is_not_the_clocks_going_back(site):
    site.convert({"apsched1106": LOG.replace("09:15:02", "01:15:02").replace("09:15:07", "01:14:59")})
    assert site.ask("start", "launches") == [(epoch("2011-11-06T01:14:59-07:00"),)]


def test_an_unfinished_job_expires_after_two_days(site):
    done = site.convert(
        {
            "apsched0303": CONFIRMED + BOUND + PLACED,
            "apsched0304": "",
            "apsched0305": "",
            "apsched0306": ENDING,
        }
    )
    assert [line.partition(": ")[2] for line in done.stdout.splitlines()] == [
        *["0 ended, 1 overflow, 0 expired, 0 incomplete"] * 2,
        "0 ended, 0 overflow, 1 expired, 0 incomplete",
        "0 ended, 0 overflow, 0 expired, 0 incomplete",
    ]
    assert site.ask("job", "jobs", records="out/20110305_expired") == [("9001",)]
    assert site.ask("command", "running", "--node", "17", "--at", "2011-03-04 12:00") == [("solver",)]


def test_a_reused_reservation_is_another_job_even_if_the_first_was_never_canceled(site):
    jobs = [
        job_lines(n, n * 100, n * 100 + 50, str(n), [(n * 100, n * 100 + 9, f"app{n}", str(n))], res=41)
        for n in (1, 2, 3)
    ]
    site.convert({"apsched0303": log_text(jobs[0], jobs[1][:-1], jobs[2])})
    assert site.ask("job command", "launches") == [("1", "app1"), ("3", "app3")]
    assert site.ask("job command", "launches", records="out/20110303_overflow") == [("2", "app2")]


def test_the_nearest_syslog_line_names_the_job(site):
    old = CONFIRMED + PLACED + ENDING
    syslog = (
        set_job("Feb  3 09:15:02", 1)
        + set_job("Mar  3 09:15:03", 9001)
        + set_job("Mar  3 19:15:01", 9002, "-confirm")
    )
    site.convert({"apsched0303": old + old.replace("09:", "19:"), "apsched0310": old}, syslog=syslog)
    assert site.ask("job", "launches") == [("9001",), ("9002",)]
    assert site.lines(20110303)[0] == LINE
    assert site.ask("job command", "launches", records="out/20110310_incomplete") == [("?", "solver")]


def test_last_years_syslog_line_names_a_job_of_new_years_day(site):
    log = (CONFIRMED + PLACED + ENDING).replace("09:15", "00:00")
    site.convert({"apsched0101": log}, syslog=set_job("Dec 31 23:59:59", 9001))
    assert site.ask("job", "jobs") == [("9001",)]


def test_a_command_line_is_recorded_and_names_no_job(site):
    line = "aprun -n 8 a : -n 8 b " + set_job("", 666).strip()
    syslog = f'Mar  3 09:15:07 nid8 aprun[88]: apid=701, Starting, user=1, cmd_line="{line}", num_nodes=4\n'
    site.convert({"apsched0303": CONFIRMED + PLACED + ENDING}, syslog=syslog)
    assert site.ask("job mpmd command_line", "launches", records="out/20110303_incomplete") == [
        ("?", True, line)
    ]


def test_a_job_confirmed_before_the_first_log_is_incomplete(site):
    assert (
        "0 ended, 0 overflow, 0 expired, 1 incomplete"
        in site.convert({"apsched0303": PLACED + ENDING}).stdout
    )


def test_a_launch_that_is_never_released_ends_with_its_job(site):
    site.convert({"apsched0303": LOG.replace("Released", "Forgot")})
    assert site.lines(20110303) == [LINE.replace("1299174011", "1299174030")]


def test_console_faults_go_to_their_launches(site):
    launches = [
        (10, 60, "big", "16"),
        (10, 60, "a_name_of_over_15_letters", "17"),
        (10, 60, "twin", "18"),
        (10, 70, "twin", "19"),
        (80, 90, "twin", "18"),
    ]
    log = {"apsched0303": log_text(job_lines(1, 0, 99, "16-19", launches, apid=700))}
    console = (
        "[2011-03-03 00:00:59][c0-0c0s4n0] Out of memory: Killed process 77 (big). apid: 701\n"
        "[2011-03-03 00:00:59][c0-0c0s4n1] a_name_of_over_[7]: segfault at 0 ip 0\n"
        "[2011-03-03 00:00:59][c0-0c0s4n2] twin[7]: segfault at 0 ip 0\n"
        "[2011-03-04 00:00:59][c0-0c0s4n0] Out of memory: Killed process 77 (twin). apid: 705\n"
    )
    sure = [("701", "out of memory"), ("702", "segfault")]
    site.convert(log, console=console)
    assert sorted(site.ask("launch failure", "failures")) == [
        *sure,
        ("703", "segfault?"),
        ("704", "segfault?"),
    ]
    site.convert(log, console=console, hosts="10.128.0.19 nid00018 c0-0c0s4n2\n")
    assert sorted(site.ask("launch failure", "failures")) == [*sure, ("703", "segfault")]


def test_a_fault_carries_over_midnight(site):
    site.convert(
        {"apsched0303": CONFIRMED + BOUND + PLACED},
        console="[2011-03-03 23:59:59][nid00016] solver[7]: segfault at 0\n",
    )
    site.convert({"apsched0304": ENDING})
    assert site.ask("job failure", "failures") == [("9001", "segfault")]


def test_a_job_with_41000_launches(site):
    launches = [(2 * n, 2 * n + 1, "tiny", str(n % 4)) for n in range(41_000)]
    site.convert({"apsched0303": log_text(job_lines(1, 0, 82_000, "0-3", launches))})
    assert len(site.lines(20110303)) == 41_000
    assert site.ask("kind launches busiest_minute", "storms") == [("sequential", 41_000, 30)]
    page = site.usage("--format", "html")
    assert (page.count("<path"), len(page) < 20_000) == (4, True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("apsched0303.gz", gzip.compress(LOG.encode())),
        ("APSCHED0303", "\ufeff" + LOG.replace("\n", " \r\n\r\n")),
        ("apsched0303", LOG.strip()),
    ],
    ids=["gzip", "windows", "no last newline"],
)
def test_logs_as_people_keep_them(site, name, content):
    assert site.convert({name: content}).stderr == ""
    assert site.lines(20110303) == [LINE]


def test_damaged_lines_are_counted_and_named(site):
    damaged = PLACED[:40] + "\n\0\x1b[2J\n" + PLACED.replace("16-19", "19-16") + PLACED.replace(":07", ":77")
    errors = site.convert({"apsched0303": damaged + LOG}).stderr
    assert [line.split(": ")[0] for line in errors.splitlines()] == [
        *(f"apsched0303:{n}" for n in range(1, 5)),
        "4 damaged lines skipped",
    ]
    assert "\x1b" not in errors
    assert site.lines(20110303) == [LINE]


def test_a_gzipped_log_that_is_cut_short_gives_what_it_has(site):
    done = site.convert({"apsched0303.gz": gzip.compress(busy_day(200, 3).encode())[:-2000]})
    assert "can't be unpacked" in done.stderr
    assert 100 < len(site.lines(20110303)) < 600


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ({"apsched0303": gzip.compress(LOG.encode())}, "no line starts with a time"),
        ({"apsched0303": "", "messages": LOG}, "doesn't tell the day"),
        ({"apsched0229": LOG}, "2011 has no day 29 in month 02"),
        ({"apsched0303": "", "apsched0303.gz": b""}, "logs of the same day"),
    ],
)
def test_a_wrong_log_changes_nothing(site, logs, message):
    site.convert({"apsched0303": LOG})
    before = site.files()
    with pytest.raises(UsageError, match=message):
        site.convert(logs)
    assert site.files() == before


@pytest.mark.parametrize("option", ["syslog", "console"])
def test_the_wrong_kind_of_side_log_is_refused(site, option):
    with pytest.raises(UsageError, match=f"{option}: no line starts like"):
        site.convert({"apsched0303": LOG}, **{option: LOG})


def test_a_day_made_before_its_eve_is_named_until_it_is_run_again(site):
    site.convert({"apsched0304": ENDING})
    advice = "run aprundat again from 2011-03-04 on"
    assert advice in site.convert({"apsched0303": CONFIRMED + BOUND + PLACED}).stderr
    assert advice in site.usage()
    assert site.convert({"apsched0304": ENDING}).stderr == ""
    assert advice not in site.usage()
    assert len(site.lines(20110304)) == 1


@pytest.mark.parametrize(("log", "is_named"), [(CONFIRMED + BOUND + PLACED, True), (LOG, False)])
def test_a_missing_day_is_named_if_jobs_cross_it(site, log, is_named):
    errors = site.convert({"apsched0303": log, "apsched0305": ENDING}).stderr
    assert ("no day between 2011-03-03 and 2011-03-05" in errors) == is_named


def test_a_report_says_what_it_leaves_out(site):
    site.convert({"apsched0303": CONFIRMED + PLACED + ENDING})
    assert "1 incomplete job not counted" in site.usage()
    assert "not counted" not in site.usage("--user", "root")


def test_a_day_named_in_several_forms_counts_once(site):
    site.convert({"apsched0303": LOG})
    (site.out / "20110303_aprundat.gz").write_bytes(gzip.compress(f"{LINE}\n".encode()))
    assert site.report(*sorted(site.out.iterdir())).count("solver") == 1
    ends = site.ask("end", "jobs", "--records", "out", records="out/20110303_aprundat")
    assert ends == [(epoch("2011-03-03T09:40:30-08:00"),)]


def test_a_node_that_alps_cannot_know_is_not_reported_as_free(site):
    site.convert({"apsched0303": LOG})
    question = ("running", "--at", "2011-03-03 09:30", "--node")
    assert site.ask("job", *question, "NID00016") == [("9001",)]
    with pytest.raises(UsageError, match="no node 'c0-0c0s4n0'"):
        site.usage(*question, "c0-0c0s4n0")


def test_a_reused_apid_ends_no_other_reservation(site):
    stray = "09:20:00: Canceled apid 700 resId 7 pagg 99\n"
    site.convert({"apsched0303": CONFIRMED + BOUND + PLACED + stray + ENDING})
    assert site.lines(20110303) == [LINE]


def test_without_bound_lines_a_launch_of_another_pagg_is_another_jobs(site):
    other = PLACED.replace("701", "801").replace("550", "660").replace("solver", "other")
    site.convert({"apsched0303": CONFIRMED + PLACED + other})
    assert site.ask("applications", "jobs", records="out/20110303_overflow") == [("solver",), ("other",)]


def test_any_line_of_a_side_log_shows_that_the_clocks_went_back(site):
    old = (CONFIRMED + PLACED + ENDING).replace("09:", "01:")
    syslog = set_job("Nov  6 01:15:02", 1) + "Nov  6 01:59:00 n a: b\nNov  6 01:00:00 n a: b\n"
    console = (
        "[2011-11-06 01:59:00][c0-0c0s4n0] quiet\n[2011-11-06 01:00:00][c0-0c0s4n0] quiet\n"
        "[2011-11-06 01:39:00][c0-0c0s4n0] Out of memory: Killed process 77 (solver). apid: 701\n"
    )
    site.convert({"apsched1106": old + old}, syslog=syslog + set_job("Nov  6 01:15:03", 2), console=console)
    assert site.ask("job failure", "launches") == [("1", ""), ("2", "out of memory")]


def test_a_pipe_loses_no_lines(site):
    (site.folder / "apsched0303").write_text(CONFIRMED + PLACED + ENDING)
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as file:
        file.write(set_job("Mar  3 09:15:02", 9001))
        file.close()
        site.run(aprundat, "-y", "2011", "--out", "out", "--syslog", f"/dev/fd/{reading}", "apsched0303")
        with pytest.raises(UsageError, match="is a pipe"):
            site.report(f"/dev/fd/{reading}")
    assert site.lines(20110303) == [LINE]


def test_a_job_is_found_by_the_id_that_pbs_shows(site):
    site.convert({"apsched0303": LOG})
    assert site.ask("job", "jobs", "--job", "9001.nid00003") == [("9001",)]
