"""A job's launches as SVG: time runs to the right, and its nodes downwards."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from html import escape

from clustertool.usage import nodes
from clustertool.usage.cells import local_time, printable
from clustertool.usage.records import Job, Launch

COLOURS = 8
_LEFT, _WIDTH, _FOOT = 90, 860, 20
_ROW, _TALLEST = 14, 112
_MOST_BOXES = 400


def colours(job: Job) -> dict[str, int]:
    """A command keeps its colour from job to job, unless another in the job has it."""
    chosen: dict[str, int] = {}
    for command in job.applications:
        colour = zlib.crc32(command.encode(errors="replace")) % COLOURS
        while len(chosen) < COLOURS and colour in chosen.values():
            colour = (colour + 1) % COLOURS
        chosen[command] = colour
    return chosen


def draw(job: Job) -> str:
    launches = job.launches()
    sets = {
        used: nodes.names(used) for used in dict.fromkeys([job.nodes, *(each.nodes for each in launches)])
    }
    names = list(dict.fromkeys(name for own in sets.values() for name in own)) or [""]
    row_of = {name: row for row, name in enumerate(names)}
    height = min(_TALLEST, _ROW * max(2, len(names)))
    bands = {used: _bands([row_of[name] for name in own], height / len(names)) for used, own in sets.items()}
    parts = [f'<rect class="idle" x="{_LEFT}" width="{_WIDTH}" height="{height}"/>']
    one_by_one = sum(len(bands[launch.nodes]) for launch in launches) <= _MOST_BOXES
    parts += (_boxes if one_by_one else _merged_boxes)(job, launches, bands)
    labels = {names[-1]: height - 2, names[0]: 11}
    parts += [_label(_LEFT - 6, y, "end", name) for name, y in labels.items()]
    parts.append(_label(_LEFT, height + 14, "start", local_time(job.start)))
    parts.append(_label(_LEFT + _WIDTH, height + 14, "end", local_time(job.end)))
    return f'<svg role="img" viewBox="0 0 {_LEFT + _WIDTH + 2} {height + _FOOT}">{"".join(parts)}</svg>'


def _label(x: int, y: int, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(printable(text))}</text>'


def _bands(rows: list[int], scale: float) -> list[tuple[int, int]]:
    """Top and bottom, in pixels, of each run of neighbouring rows."""
    spans = []
    for row in rows:
        top = int(row * scale)
        spans.append((top, max(top + 1, int((row + 1) * scale))))
    return _joined(spans)


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
        else:
            joined.append((first, last))
    return joined


def _extent(job: Job, launch: Launch) -> tuple[int, int]:
    scale = _WIDTH / max(1, job.end - job.start)
    left = min(_WIDTH - 2, max(0, int((launch.start - job.start) * scale)))
    return _LEFT + left, _LEFT + min(_WIDTH, max(left + 2, int((launch.end - job.start) * scale)))


def _path(across: tuple[int, int], down: tuple[int, int]) -> str:
    return f"M{across[0]} {down[0]}H{across[1]}V{down[1]}H{across[0]}z"


def _boxes(job: Job, launches: list[Launch], bands: dict[str, list[tuple[int, int]]]) -> Iterator[str]:
    colour = colours(job)
    for launch in sorted(launches, key=lambda launch: bool(launch.failure)):
        outline = "".join(_path(_extent(job, launch), band) for band in bands[launch.nodes])
        about = f"{launch.command} on {launch.nodes}, {local_time(launch.start)} to {local_time(launch.end)}"
        title = escape(printable(f"{about} {launch.failure}".rstrip()))
        style = f"c{colour[launch.command]} {'failed' if launch.failure else 'launch'}"
        yield f'<path class="{style}" d="{outline}"><title>{title}</title></path>'


def _merged_boxes(job: Job, launches: list[Launch], bands: dict[str, list[tuple[int, int]]]) -> Iterator[str]:
    """Launches that touch on the screen are one shape, so that a storm stays small."""
    colour = colours(job)
    extents: dict[tuple[bool, int, tuple[int, int]], list[tuple[int, int]]] = {}
    for launch in launches:
        extent = _extent(job, launch)
        for band in bands[launch.nodes]:
            extents.setdefault((bool(launch.failure), colour[launch.command], band), []).append(extent)
    for (failed, number, band), own in sorted(extents.items()):
        outline = "".join(_path(extent, band) for extent in _joined(own))
        yield f'<path class="c{number}{" failed" * failed}" d="{outline}"/>'
