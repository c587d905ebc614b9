"""An answer's values as text that a terminal, a spreadsheet or a page shows and never acts on."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from clustertool.usage.questions import TIME_COLUMNS

# Some spreadsheets start a new cell at a semicolon.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[ "]*[=+@-])')


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def local_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).isoformat(" ")


def _zoned_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat()


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else printable(str(value))


def text_rows(table: dict[str, Any], time: Callable[[int], str] = local_time) -> Iterator[list[str]]:
    writers = [time if column in TIME_COLUMNS else _text for column in table["columns"]]
    return ([write(value) for write, value in zip(writers, row)] for row in table["rows"])


def as_csv(table: dict[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table["columns"])
    for row in text_rows(table, _zoned_time):
        writer.writerow([_BEFORE_FORMULA.sub("'", cell) for cell in row])
    return text.getvalue()
