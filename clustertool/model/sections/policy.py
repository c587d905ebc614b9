"""The parts of the `slurm` section that say who runs what, and when."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from clustertool.model import values as v
from clustertool.model.problems import BadValueError, quoted
from clustertool.model.sections.base import Section, as_list, empty

_ONE_OR_MORE = BeforeValidator(as_list, list[str] | str)
UnixNames = Annotated[tuple[v.UnixName, ...], _ONE_OR_MORE, v.Distinct]
Accounts = Annotated[tuple[v.AccountName, ...], _ONE_OR_MORE, v.Distinct]
QosName = Annotated[
    str, v.matching(r"[a-z][a-z0-9_.-]{0,63}", "a QOS name", "use lower-case letters, digits, - and _")
]
# Five of them must add up to less than Slurm's 32-bit priority.
_Weight = Annotated[int, Field(ge=0, le=10**8)]
_Limit = Annotated[int, Field(ge=0, le=2**31 - 2)]


def _parse_start(text: str) -> str:
    try:
        start = datetime.fromisoformat(text)
    except ValueError:
        start = None
    if not start or start.tzinfo or not 1971 <= start.year <= 2100:
        hint = "write it like 2030-01-10T08:00, in the controller's time zone"
        raise BadValueError(f"{quoted(text)} is not a local date and time", hint)
    return start.isoformat(timespec="seconds")


class Access(Section):
    """Who may use a partition: these users, and the members of these Unix groups."""

    users: UnixNames = ()
    groups: UnixNames = ()


class Extension(Section):
    """A user's own time limit, in these partitions or else in all."""

    max_time: v.SlurmTime
    partitions: Annotated[tuple[v.Name, ...], _ONE_OR_MORE, v.Distinct] = ()


class Policy(Section):
    """The submit filter. `blocked` and `blocked_accounts` give a reason, which the user is shown."""

    contact: v.Line = "the cluster's staff"
    partitions: dict[v.Name, Access] = {}
    extensions: dict[v.UnixName, Extension] = {}
    blocked: dict[v.UnixName, v.Line] = {}
    blocked_accounts: dict[v.AccountName, v.Line] = {}
    check_accounts: bool = False
    require_account: bool = False
    file_systems: Annotated[tuple[v.AbsolutePath, ...], _ONE_OR_MORE, v.Distinct] = ()
    ssh_keys: bool = False


class Qos(Section):
    """A quality of service, for these users and accounts or else for all. Job counts are for each user."""

    priority: _Limit = 0
    max_time: v.SlurmTime | None = None
    max_nodes: _Limit | None = None
    max_running: _Limit | None = None
    max_submitted: _Limit | None = None
    usage_factor: Annotated[float, Field(ge=0, le=1000)] = 1
    users: UnixNames = ()
    accounts: Accounts = ()


class Reservation(Section):
    """Nodes set aside for `users`, `groups` or `accounts`, or else for root."""

    start: Annotated[str, v.parsed(_parse_start)] | None = None
    duration: v.SlurmTime | None = None
    repeat: Literal["daily", "weekly"] | None = None
    # Selections in the file; node names once loaded.
    nodes: Annotated[tuple[v.Line, ...], _ONE_OR_MORE] = ("@compute",)
    users: UnixNames = ()
    groups: UnixNames = ()
    accounts: Accounts = ()
    maintenance: bool = False


class Weights(Section):
    """The most that each factor adds to a job's priority."""

    fair_share: _Weight = 100_000
    qos: _Weight = 100_000
    age: _Weight = 10_000
    partition: _Weight = 10_000
    size: _Weight = 0


class Scheduling(Section):
    """Fair share by account, and backfill."""

    half_life: v.SlurmTime = "7-0"
    weights: Weights = empty(Weights)
    backfill_interval: Annotated[int, Field(ge=1, le=10_800)] = 30
