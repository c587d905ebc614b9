"""The `logins` section."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from clustertool.model import values as v
from clustertool.model.problems import BadValueError, quoted
from clustertool.model.sections.base import Section, as_list, empty
from clustertool.model.sections.kubernetes import Kubernetes, Service

DEFAULT = "default"  # the image and the class that need no declaring
_SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _parse_duration(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,7}) ?([smhd]?)", text.lower())):
        hint = "write seconds, or a unit: 90, 10m, 8h, 7d; leave it out for none"
        raise BadValueError(f"{quoted(text)} is not a length of time", hint)
    return int(match[1]) * _SECONDS_PER_UNIT[match[2]]


def _parse_cpu(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,7})m|([0-9]{1,4}(?:\.[0-9]{1,3})?)", text)
    if not match or (millicpus := int(match[1] or round(float(match[2]) * 1000))) < 10:
        raise BadValueError(f"{quoted(text)} is not a number of CPUs", "write 4, 0.5 or 300m; 10m at least")
    return millicpus


def _with_whole_unit(value: Any) -> Any:
    return f"{value}B" if isinstance(value, str) and value.endswith(("Mi", "Gi", "Ti")) else value


def _volume_fields(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


Duration = Annotated[int, v.parsed(_parse_duration)]
# It becomes part of the names of units, images and Kubernetes objects.
Label = Annotated[
    str,
    v.matching(
        r"[a-z]([a-z0-9-]{0,22}[a-z0-9])?",
        "a valid name here",
        "use up to 24 lower-case letters, digits and -, starting with a letter",
    ),
]
_OneOrMore = BeforeValidator(as_list, list[str] | str)
_UnixNames = Annotated[tuple[v.UnixName, ...], _OneOrMore, v.Distinct]


class InstanceImage(Section):
    """The login node's software and startup files, on top of the archive `oci`, with more `packages`."""

    packages: Annotated[tuple[v.PackageName, ...], v.Distinct] = ()
    recipe: v.Name | None = None
    oci: v.Line | None = None


class Volume(Section):
    """A file or folder of the host, `source`, seen at `path`; a path alone is a short form."""

    path: v.AbsolutePath
    source: v.AbsolutePath | None = None
    read_only: bool = False
    kubernetes: v.Variables = {}


class Amounts(Section):
    """CPUs, as 2 or 300m, and memory, as 4G or 250Mi."""

    cpu: Annotated[int, v.parsed(_parse_cpu)] | None = None  # thousandths
    memory: Annotated[v.Memory, BeforeValidator(_with_whole_unit, str | int)] | None = None  # MiB


class Resources(Section):
    """What an instance may use, and what is set aside for it: by default as much."""

    limit: Amounts = empty(Amounts)
    request: Amounts = empty(Amounts)


class Timeouts(Section):
    """Ages at which an instance ends: `soft` once nobody is logged in, `hard` regardless, after `warning`."""

    soft: Duration | None = None
    hard: Duration | None = None
    warning: Duration | None = None


class Toleration(Section):
    """A taint of Kubernetes nodes that instances put up with; any value of it, unless one is given."""

    key: Annotated[str, v.matching(r"[A-Za-z0-9][A-Za-z0-9_./-]{0,252}", "a taint's key", "write one word")]
    value: v.Name | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class InstanceClass(Section):
    """What an instance is made of. `storage` lists its shared file systems: by default all of its node's."""

    image: Label = DEFAULT
    resources: Label | None = None
    volumes: Annotated[tuple[Label, ...], _OneOrMore, v.Distinct] = ()
    storage: Annotated[tuple[v.AbsolutePath, ...], _OneOrMore, v.Distinct] | None = None
    timeouts: Timeouts = empty(Timeouts)
    tolerations: tuple[Toleration, ...] = ()


class Members(Section):
    """These users, and the members of these groups."""

    users: _UnixNames = ()
    groups: _UnixNames = ()


class Broker(Section):
    """An SSH port that gives each user of its `audience`, by default anyone, an instance of its `class`."""

    node: v.Name | None = None
    port: v.Count = 2222
    class_: Label = Field(DEFAULT, alias="class")
    audience: Members | None = None
    backend: Literal["podman", "kubernetes"] = "podman"
    replicas: v.Count | None = None
    service: Service = empty(Service)
    settings: v.Settings = {}


class Logins(Section):
    """On-demand logins: a container for each user, reached by plain SSH."""

    images: dict[Label, InstanceImage] = {}
    volumes: dict[Label, Annotated[Volume, BeforeValidator(_volume_fields, Volume | str)]] = {}
    resources: dict[Label, Resources] = {}
    classes: dict[Label, InstanceClass] = {}
    brokers: dict[Label, Broker] = {}
    kubernetes: Kubernetes = empty(Kubernetes)
