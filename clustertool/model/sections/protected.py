"""The `protected` and `audit` sections, and the keys that make a node a virtual login."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator

from clustertool.model import values as v
from clustertool.model.sections.base import Section, as_list

_Listed = BeforeValidator(as_list, list[str] | str)


def _host_fields(value: Any) -> Any:
    return {"node": value} if isinstance(value, str) else value


class Protected(Section):
    """A file system that `server` exports to its virtual logins, and to the authorised jobs of `group`."""

    mount: v.AbsolutePath
    server: v.Name
    path: v.AbsolutePath | None = None
    group: v.UnixName
    partitions: Annotated[tuple[v.Name, ...], _Listed, v.Distinct] = ()
    accounts: Annotated[tuple[v.AccountName, ...], _Listed, v.Distinct] = ()
    submit_anywhere: bool = False


class Audit(Section):
    """The node that keeps the log of protected data, and the seconds between heartbeats."""

    host: v.Name | None = None
    heartbeat: v.Seconds = 60


class Host(Section):
    """The node that runs a virtual login under libvirt, and the guest's size; a name is a short form."""

    node: v.Name
    cpus: v.Count = 2
    memory: v.Memory = 4096
    disk: v.Memory = 40 * 1024


HostKey = Annotated[Host, BeforeValidator(_host_fields, json_schema_input_type=Host | str)]
