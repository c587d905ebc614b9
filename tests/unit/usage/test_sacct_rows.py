"""What a short-lived real Slurm can't be made to show."""

import gzip
from datetime import date, timedelta

import pytest

from clustertool.usage import collecting, sacct, store
from clustertool.usage.clock import midnight


def row(jobid, start, end, state="COMPLETED"):
    return sacct.Row(jobid, "ada", "2001", str(start), str(end), state, "0:0", "n1", "app", "srun app")


def test_a_reused_id_is_another_job():
    rows = [
        row("7", 0, 9),
        row("7.0", 0, 9),
        row("7", 50, "Unknown"),
        row("7.0", 50, 55),
        row("7.1", 55, "Unknown"),
    ]
    found = [(job.kind, job.end, has_ended) for job, has_ended in sacct.assemble(rows, 60)]
    assert found == [("single", 9, True), ("sequential", 60, False)]


@pytest.mark.parametrize(("step", "command"), [("0", "app"), ("batch", sacct.SCRIPT)])
def test_an_out_of_memory_kill(step, command):
    ((job, _),) = sacct.assemble(
        [row("7", 0, 9), row(f"7.{step}", 0, 9, "OUT_OF_MEMORY"), row("7.1", 9, 9)], 60
    )
    assert [(each.command, each.failure) for each in job.failures] == [(command, "out of memory")]


def test_missed_days_are_caught_up_and_what_slurm_purges_is_kept(tmp_path, monkeypatch):
    days = [date.today() - timedelta(back) for back in (3, 2, 1, 0)]
    start, end = midnight(days[1]) - 60, midnight(days[1]) + 60
    rows = [row("7", start, end), row("7.0", start, start + 1), row("7.1", start + 1, end)]
    monkeypatch.setattr(sacct, "_query", lambda *options: rows)
    collecting.collect_day(tmp_path, days[0])
    for rows_left in (3, 1, 0):
        del rows[rows_left:]
        collecting.catch_up(tmp_path)
        files = store.listing(tmp_path, store.LAUNCHES)
        assert [[job.launch_count for job in store.read(files[day])[1]] for day in days] == [[], [2], [], []]


def test_collecting_a_gzipped_day_again_keeps_what_slurm_has_purged(tmp_path, monkeypatch):
    day = date.today() - timedelta(2)
    rows = [row("7", midnight(day), midnight(day) + 9)]
    monkeypatch.setattr(sacct, "_query", lambda *options: rows)
    collecting.catch_up(tmp_path, day)
    path = store.path_of(tmp_path, day, store.LAUNCHES)
    path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    rows.clear()
    collecting.catch_up(tmp_path, day)
    assert [job.id for job in store.read(store.listing(tmp_path, store.LAUNCHES)[day])[1]] == ["7"]


def test_a_late_since_leaves_no_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(sacct, "_query", lambda *options: [])
    days = [date.today() - timedelta(back) for back in range(9, -1, -1)]
    collecting.collect_day(tmp_path, days[0])
    collecting.catch_up(tmp_path, days[-1])
    assert set(days) <= set(store.listing(tmp_path, store.LAUNCHES))
