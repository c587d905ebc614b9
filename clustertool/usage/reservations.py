"""The ALPS reservations that are open at a point in the log, and the launches that run in them."""

from __future__ import annotations

import pwd
from collections.abc import Callable
from functools import cache
from typing import Any

from clustertool.usage import nodes
from clustertool.usage.records import Job, Launch, make_job
from clustertool.usage.side_logs import DOUBTED, NAME_LENGTH, SideLogs

NO_PAGG = "0"
NO_JOB = "?"


@cache
def _login(uid: str) -> str:
    try:
        return pwd.getpwuid(int(uid)).pw_name
    except KeyError:
        return uid


class Reservation:
    """One whose Confirmed line was never seen has no apid and no nodes."""

    __slots__ = ("apid", "job", "nodes", "number", "pagg", "released", "running", "start")

    def __init__(self, apid: str, number: str, pagg: str, start: int, reserved: str) -> None:
        self.apid, self.number, self.pagg, self.start, self.nodes = apid, number, pagg, start, reserved
        self.job = ""
        self.released: list[Launch] = []
        self.running: dict[str, Launch] = {}

    def belongs_to_other_than(self, pagg: str) -> bool:
        return self.pagg != pagg and self.pagg != NO_PAGG and bool(self.job or self.released or self.running)


class Reservations:
    """`ended` gets each job as it ends, its launches in order of release, and whether it is whole."""

    def __init__(self, side_logs: SideLogs) -> None:
        self.ended: Callable[[Job, list[Launch], bool], None]
        self._side = side_logs
        self._open: dict[Reservation, None] = {}
        self._by_number: dict[str, Reservation] = {}

    def confirm(self, time: int, apid: str, number: str, pagg: str, reserved: str) -> Reservation:
        nodes.count(reserved)
        known = self._by_number.get(number)
        if known and apid and known.apid == apid and known.nodes == reserved and not known.released:
            return known  # The line is repeated.
        # One that had this number has lost its Canceled line, and stays until it expires.
        made = self._by_number[number] = Reservation(apid, number, pagg, time, reserved)
        self._open[made] = None
        return made

    def bind(self, time: int, job: str, pagg: str, number: str) -> None:
        reservation = self._by_number.get(number)
        if not reservation or (reservation.job and reservation.job != job):
            reservation = self.confirm(time, "", number, pagg, "")
        reservation.job, reservation.pagg = job, pagg

    def place(
        self,
        time: int,
        apid: str,
        number: str,
        pagg: str,
        uid: str,
        mpmd: str | None,
        command: str,
        used: str,
    ) -> None:
        nodes.count(used)
        reservation = self._by_number.get(number)
        if not reservation or reservation.belongs_to_other_than(pagg):
            reservation = self.confirm(time, "", number, pagg, "")
        reservation.pagg = pagg
        first = reservation.running.get(apid)
        if not first:
            reservation.running[apid] = Launch(
                time, time, apid, _login(uid), command, used, bool(mpmd), "", ""
            )
        elif mpmd:
            reservation.running[apid] = first._replace(nodes=nodes.union([first.nodes, used]), mpmd=True)

    def release(self, time: int, apid: str, number: str) -> None:
        reservation = self._by_number.get(number)
        if reservation and apid in reservation.running:
            reservation.released.append(self._until(reservation.running.pop(apid), time))

    def cancel(self, time: int, apid: str, number: str, pagg: str) -> None:
        reservation = self._by_number.get(number)
        if not reservation or reservation.apid not in (apid, ""):
            reservation = next(
                (each for each in self._open if (each.apid, each.number) == (apid, number)), None
            )
            if not reservation:
                return
        if reservation.pagg == NO_PAGG:
            reservation.pagg = pagg
        job, launches = self._record(reservation, time)
        self._forget(reservation)
        self.ended(job, launches, bool(reservation.job and reservation.nodes))

    def expire(self, begun_before: int, now: int) -> list[Job]:
        old = [each for each in self._open if each.start < begun_before]
        jobs = [self._record(each, now)[0] for each in old]
        for each in old:
            self._forget(each)
        return jobs

    def save(self, now: int) -> tuple[list[Any], list[Job]]:
        """The open jobs up to `now`, and what else `restore` needs to go on with them."""
        jobs = [self._record(each, now)[0] for each in self._open]
        states = [
            [each.apid, each.number, each.pagg, len(each.released), self._by_number.get(each.number) is each]
            for each in self._open
        ]
        return states, jobs

    def restore(self, states: list[Any], jobs: list[Job]) -> None:
        for (apid, number, pagg, released, is_current), job in zip(states, jobs):
            reservation = Reservation(apid, number, pagg, job.start, job.nodes)
            launches = job.launches()
            reservation.job = "" if job.id == NO_JOB else job.id
            reservation.released = launches[:released]
            reservation.running = {launch.id: launch for launch in launches[released:]}
            self._open[reservation] = None
            if is_current:
                self._by_number[number] = reservation

    def _forget(self, reservation: Reservation) -> None:
        del self._open[reservation]
        if self._by_number.get(reservation.number) is reservation:
            del self._by_number[reservation.number]

    def _record(self, reservation: Reservation, time: int) -> tuple[Job, list[Launch]]:
        start = reservation.start
        reservation.job = reservation.job or self._side.job_id(reservation.number, reservation.pagg, start)
        launches = reservation.released + [self._until(each, time) for each in reservation.running.values()]
        user = launches[0].user if launches else ""
        job_id = reservation.job.partition(".")[0] or NO_JOB
        return make_job(job_id, user, start, max(start, time), reservation.nodes, launches), launches

    def _until(self, launch: Launch, time: int) -> Launch:
        start, _, apid, user, command, used, mpmd, failure, line = launch
        end = time if time > start else start
        if self._side.has_command_lines and not line:
            line = self._side.command_line(apid, start)
            mpmd = mpmd or " : " in line
        if self._side.has_faults:
            failure = self._side.named_fault(apid, start, end) or self._unnamed_fault(launch, end) or failure
        return Launch(start, end, apid, user, command, used, mpmd, failure, line)

    def _unnamed_fault(self, launch: Launch, end: int) -> str:
        """A line without an apid goes by name, time and node. If several launches fit, each is a suspect."""
        name, verdict = _process_name(launch), ""
        for fault in self._side.unnamed_faults(name, launch.start, end):
            if fault.owner not in ("", DOUBTED, launch.id) or not _runs_on(launch, fault.nid):
                continue
            if fault.owner != DOUBTED and not self._has_rival(launch, name, fault.time, fault.nid):
                self._side.assign(fault, launch.id)
                verdict = fault.kind
            else:
                self._side.assign(fault, DOUBTED)
                verdict = verdict or fault.kind + DOUBTED
        return verdict

    def _has_rival(self, launch: Launch, name: str, time: int, nid: int | None) -> bool:
        return any(
            other.id != launch.id
            and other.start <= time
            and _process_name(other) == name
            and _runs_on(other, nid)
            for reservation in self._by_number.values()
            for other in reservation.running.values()
        )


def _process_name(launch: Launch) -> str:
    return launch.command.rpartition("/")[2][:NAME_LENGTH]


def _runs_on(launch: Launch, nid: int | None) -> bool:
    return nid is None or bool(nodes.mask(launch.nodes) >> nid & 1)
