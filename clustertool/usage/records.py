"""The one record of a job and its launches, and the figures that are worked out once, as it is made."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from clustertool.usage import nodes

KINDS = ("single", "sequential", "parallel", "mpmd", "none")
OUT_OF_MEMORY = "out of memory"
SEGFAULT = "segfault"
MINUTE = 60

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Launch(NamedTuple):
    start: int
    end: int
    id: str
    user: str
    command: str
    nodes: str
    mpmd: bool = False
    failure: str = ""
    command_line: str = ""


class Job(NamedTuple):
    id: str
    user: str
    start: int
    end: int
    nodes: str
    reserved: int
    kind: str
    launch_count: int
    widest: int  # nodes of the largest launch
    peak: int  # nodes in use at once
    busy: int  # node-seconds with a launch on the node
    burst: int  # launches begun in the busiest minute
    applications: dict[str, list[int]]  # command: [launches, node-seconds]
    failures: Sequence[Launch]
    packed_launches: str  # JSON, which most questions never need to decode

    @property
    def held(self) -> int:
        return self.reserved * (self.end - self.start)

    @property
    def idle(self) -> int:
        return max(0, self.held - self.busy)

    def launches(self) -> list[Launch]:
        return list(map(Launch._make, json.loads(self.packed_launches)))


def make_job(
    job_id: str,
    user: str,
    start: int,
    end: int,
    reserved: str,
    launches: list[Launch],
    other_failures: Sequence[Launch] = (),
) -> Job:
    """`other_failures` are those of the job's script, which is no launch."""
    ordered = sorted(launches)
    applications: dict[str, list[int]] = {}
    failures = list(other_failures)
    widest = busy = latest = 0
    overlap = any_mpmd = False
    for launch in ordered:
        began, ended, _, _, command, used, mpmd, failure, _ = launch
        width = nodes.count(used)
        seconds = width * (ended - began)
        busy += seconds
        totals = applications.get(command)
        if totals:
            totals[0] += 1
            totals[1] += seconds
        else:
            applications[command] = [1, seconds]
        if width > widest:
            widest = width
        if began < latest:
            overlap = True
        if ended > latest:
            latest = ended
        if mpmd:
            any_mpmd = True
        if failure:
            failures.append(launch)
    peak, count = widest, len(ordered)
    if overlap:
        kind = "parallel"
        most, busy = _occupancy(ordered)
        peak = max(widest, most)
    else:
        kind = "mpmd" if any_mpmd else "sequential" if count > 1 else "single" if count else "none"
    figures = (kind, count, widest, peak, busy, _burst(ordered), applications, failures)
    return Job(job_id, user, start, end, reserved, nodes.count(reserved), *figures, encode(launches))


def _burst(ordered: list[Launch]) -> int:
    most = 0
    for index, launch in enumerate(ordered):
        if launch.start - ordered[index - most].start < MINUTE:
            most += 1
    return most


def _occupancy(launches: list[Launch]) -> tuple[int, int]:
    """The most nodes in use at once, and the node-seconds, with a shared node counted once."""
    lasting = [launch for launch in launches if launch.end > launch.start]
    events = [(each.start, 1, each.nodes) for each in lasting] + [
        (each.end, -1, each.nodes) for each in lasting
    ]
    events.sort()
    # Layer n holds the nodes that run more than n launches.
    layers = [0]
    width = peak = busy = before = 0
    for time, change, used in events:
        busy += width * (time - before)
        before = time
        bits, occupied = nodes.mask(used), layers[0]
        (_stack if change > 0 else _unstack)(layers, bits)
        changed = occupied ^ layers[0]
        width += change * (nodes.count(used) if changed == bits else bin(changed).count("1"))
        if width > peak:
            peak = width
    return peak, busy


def _stack(layers: list[int], bits: int) -> None:
    for depth, layer in enumerate(layers):
        layers[depth] = layer | bits
        bits &= layer
        if not bits:
            return
    layers.append(bits)


def _unstack(layers: list[int], bits: int) -> None:
    for depth in reversed(range(len(layers))):
        found = layers[depth] & bits
        layers[depth] ^= found
        bits ^= found
    if len(layers) > 1 and not layers[-1]:
        layers.pop()
