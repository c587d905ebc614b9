"""The `slurm` section."""

from __future__ import annotations

from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
)

from clustertool.model import values as v
from clustertool.model.sections.base import NamedFile, Section, as_list


class Partition(Section):
    """A Slurm partition. `nodes` is a selection such as "@compute!@gpu"."""

    # Selections in the file; node names once loaded.
    nodes: Annotated[tuple[v.Line, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str)] = (
        "@compute",
    )
    default: bool = False
    max_time: v.SlurmTime | None = None
    settings: dict[v.SettingName, v.PartitionValue] = {}


class Account(Section):
    """A Slurm account."""

    parent: v.AccountName | None = None
    description: v.Description = ""
    share: Annotated[int, Field(ge=0, le=2**31 - 2)] | None = None


class Slurm(Section):
    """Partitions, accounts, switches, job hooks, and raw settings for Slurm's three files."""

    version: v.SlurmVersion | None = None
    partitions: dict[v.Name, Partition] = {}
    accounts: dict[v.AccountName, Account] = {}
    switches: dict[v.Name, Annotated[tuple[v.Line, ...], BeforeValidator(as_list, list[str] | str)]] = {}
    prolog: tuple[NamedFile, ...] = ()
    epilog: tuple[NamedFile, ...] = ()
    grace: Annotated[int, Field(ge=0, le=3600)] = 10
    settings: v.Settings = {}
    cgroup_settings: v.Settings = {}
    database_settings: v.Settings = {}
