"""The MAC table: a CSV file with the columns name and mac, as a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from clustertool.model.problems import BadValueError, Place, Problems, quoted
from clustertool.model.ranges import MAX_NODES
from clustertool.model.values import parse_mac

SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 50
MAX_LINES = 2 * MAX_NODES + MOST_TITLE_LINES
_NAME_HEADINGS = ("name", "node", "nodename", "hostname", "host")
_MAC_HEADINGS = ("mac", "macaddress")


class Row(NamedTuple):
    name: str
    mac: str | None
    place: Place


class _Header(NamedTuple):
    line: int
    separator: str
    name_column: int
    mac_column: int


def read_mac_table(text: str, filename: str, problems: Problems) -> dict[str, Row]:
    """Rows by lower-case name. Title lines, empty rows, comments and further columns are passed over."""
    if text.count("\n") > MAX_LINES:
        raise BadValueError(f"{filename} has more than {MAX_LINES:,} lines")
    rows: dict[str, Row] = {}
    for name, written, place in _cells(text, filename, problems):
        if not name:
            problems.add(place, f"the MAC {quoted(written)} has no name beside it", "fill in the node's name")
        elif earlier := rows.get(name.lower()):
            problems.add(place, f"{quoted(name)} is listed twice, first at {earlier.place}", "remove one row")
        else:
            mac = None
            try:
                mac = parse_mac(written) if written else None
            except BadValueError as error:
                problems.add(place, error.message, error.hint)
            rows[name.lower()] = Row(name, mac, place)
    return rows


def _cells(text: str, filename: str, problems: Problems) -> Iterator[tuple[str, str, Place]]:
    header = _find_header(text, filename)
    body = "".join(text.split("\n", header.line)[header.line :])
    reader = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True)
    padding = [""] * (max(header.name_column, header.mac_column) + 1)
    line = header.line + 1
    try:
        for cells in reader:
            cells += padding
            name, mac = cells[header.name_column].strip(), cells[header.mac_column].strip()
            is_heading = name.lower() in _NAME_HEADINGS and _heading(mac) in _MAC_HEADINGS
            if (name or mac) and not is_heading and not cells[0].startswith("#"):
                yield name, mac, Place(filename, line)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        problems.add(
            Place(filename, line), f"not valid CSV: {error}", "look for a quote that is never closed"
        )


def _heading(cell: str) -> str:
    return re.sub(r"[\s_\"#-]", "", cell.lower())


def _find_header(text: str, filename: str) -> _Header:
    for number, line in enumerate(text.split("\n", MOST_TITLE_LINES)[:MOST_TITLE_LINES], 1):
        for separator in SEPARATORS:
            headings = [_heading(cell) for cell in next(csv.reader([line[:10_000]], delimiter=separator), [])]
            names = [headings.index(heading) for heading in _NAME_HEADINGS if heading in headings]
            macs = [column for column, heading in enumerate(headings) if heading in _MAC_HEADINGS]
            if names and len(macs) > 1:
                raise BadValueError(f"{filename} has two mac columns", "keep the booting interface's")
            if names and macs:
                return _Header(number, separator, names[0], macs[0])
    raise BadValueError(f"{filename} has no row with the headings name and mac", "start it with: name,mac")
