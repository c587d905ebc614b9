"""An answer as one HTML page, which has no script and fetches nothing."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from clustertool.usage import timeline
from clustertool.usage.cells import local_time, printable, text_rows
from clustertool.usage.questions import TIME_COLUMNS
from clustertool.usage.records import Job

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Launch records</title>"""
# A page gets passed around, and a command line may hold a password.
_WITHHELD = "command_line"


def render(answer: dict[str, Any]) -> str:
    jobs = list(map(Job._make, answer["timelines"]))
    period = f", {local_time(answer['start'])} to {local_time(answer['end'])}" if answer["jobs"] else ""
    links = [f'<a href="#{table["question"]}">{table["question"]}</a>' for table in answer["tables"]]
    parts = [
        _HEAD,
        f"<style>{Path(__file__).with_name('page.css').read_text()}</style>",
        f"<h1>Launch records</h1><p>{answer['jobs']:,} jobs{period}</p>",
        f"<nav>{''.join(links)}" + '<a href="#timelines">timelines</a>' * bool(jobs) + "</nav>",
    ]
    for table in answer["tables"]:
        parts += _table(table, jobs)
    if jobs:
        parts.append(
            f'<h2 id="timelines">Timelines</h2><p>{len(jobs):,} of {answer["jobs"]:,} jobs.'
            " Time runs to the right and nodes downwards. Grey is idle; a red edge is a kill or a crash.</p>"
        )
        parts += [_section(number, job) for number, job in enumerate(jobs)]
    return "\n".join([*parts, "</html>\n"])


def _table(table: dict[str, Any], drawn: list[Job]) -> Iterator[str]:
    yield f'<h2 id="{table["question"]}">{escape(printable(table["title"]))}</h2>'
    if not table["rows"]:
        yield "<p>None.</p>"
        return
    columns = [name for name in table["columns"] if name != _WITHHELD]
    styles = {
        name: ' class="number"' * (type(value) in (int, float) and name not in TIME_COLUMNS)
        for name, value in zip(table["columns"], table["rows"][0])
    }
    runs: dict[str, list[int]] = {}
    for number, job in enumerate(drawn):
        runs.setdefault(job.id, []).append(number)
    yield '<div class="table"><table><tr>'
    yield "".join(f"<th{styles[name]}>{name.replace('_', ' ')}</th>" for name in columns) + "</tr>"
    for values, texts in zip(table["rows"], text_rows(table)):
        row, cells = dict(zip(table["columns"], values)), dict(zip(table["columns"], map(escape, texts)))
        for number in runs.get(row.get("job", ""), ()):
            if drawn[number].start <= row["start"] <= drawn[number].end:
                cells["job"] = f'<a href="#job{number}">{cells["job"]}</a>'
                break
        yield f"<tr>{''.join(f'<td{styles[name]}>{cells[name]}</td>' for name in columns)}</tr>"
    yield "</table></div>"
    if table["total"] > len(table["rows"]):
        yield f"<p>The first {len(table['rows']):,} of {table['total']:,}.</p>"


def _section(number: int, job: Job) -> str:
    legend = [
        f'<i class="c{colour}"></i>{escape(printable(command))}'
        for command, colour in list(timeline.colours(job).items())[: timeline.COLOURS]
    ]
    heading = escape(printable(f"Job {job.id}, {job.user or 'no user'}: {job.kind}"))
    facts = (
        f"nodes: {job.reserved:,}, launches: {job.launch_count:,}, idle node-hours: {job.idle / 3600:,.1f}"
    )
    body = f"<h3>{heading}</h3><p>{facts}{''.join(legend)}</p>{timeline.draw(job)}"
    return f'<section id="job{number}">{body}</section>'
