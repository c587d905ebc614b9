"""The shape of cluster.yml. Docstrings here become the help that editors show."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)

from clustertool.model import values as v
from clustertool.model.problems import BadValueError, quoted

OperatingSystem = Literal["debian13", "debian12", "el9"]
BondMode = Literal[
    "active-backup", "802.3ad", "balance-rr", "balance-xor", "balance-tlb", "balance-alb", "broadcast"
]


class Section(BaseModel):
    # Only the whole file's validator is ever built, which halves the start-up cost.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Script:
    """A file that cluster.yml names: its base name and its text."""

    name: str
    text: str


def _read_script(path: object, info: ValidationInfo) -> Script:
    if not isinstance(path, str) or not re.fullmatch(r"([^\0]*/)?[A-Za-z0-9_][A-Za-z0-9_.+-]*", path):
        raise BadValueError(
            f"{quoted(str(path))} is not a plain file name", "use letters, digits, -, _ and ."
        )
    assert info.context is not None
    return Script(PurePath(path).name, info.context.read(path))


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value] if value else []


def _gpu_fields(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    kind, _, count = value.rpartition(":")
    if not count.isdigit():
        raise BadValueError(f"{quoted(value)} is not a number of GPUs", "write 4, or with a type a100:4")
    return {"type": kind, "count": count} if kind else {"count": count}


def _gpu_list(value: Any) -> Any:
    return [] if value == "0" else _as_list(value)


def _bmc_fields(value: Any) -> Any:
    return {"address": value} if isinstance(value, str) else value


NamedFile = Annotated[Script, PlainValidator(_read_script), WithJsonSchema({"type": "string"})]


class NetworkEntry(Section):
    """An IPv4 network. Subnets may not overlap."""

    subnet: v.Subnet
    gateway: v.Address | None = None
    mtu: v.Mtu | None = None


class Gpu(Section):
    """GPUs of one type; `4` and `a100:4` are short forms."""

    type: v.Name | None = None
    count: Annotated[int, Field(ge=1, le=64)]


class Bmc(Section):
    """The management controller; an address alone is a short form. It counts up along a range."""

    address: v.Address | None = None
    protocol: Literal["ipmi", "redfish"] = "ipmi"
    user: v.Name | None = None
    port: v.Count | None = None
    ca: NamedFile | None = None
    system: v.Name | None = None
    uefi: bool = True


class Interface(Section):
    """A managed interface. It takes the node's address on `network`."""

    network: v.NetworkName | None = None
    type: Literal["ethernet", "infiniband", "bond", "vlan"] = "ethernet"
    members: Annotated[tuple[v.InterfaceName, ...], v.Distinct] = ()
    bond_mode: BondMode = "active-backup"
    parent: v.InterfaceName | None = None
    vlan: Annotated[int, Field(ge=1, le=4094)] | None = None
    mtu: v.Mtu | None = None


_ShortGpu = Annotated[Gpu, BeforeValidator(_gpu_fields, json_schema_input_type=Gpu | str | int)]
_Gpus = Annotated[
    tuple[_ShortGpu, ...], BeforeValidator(_gpu_list, json_schema_input_type=list[_ShortGpu] | _ShortGpu)
]


class NodeDefaults(Section):
    """Values for a group's nodes. A node's own value wins, then that of the last group it lists."""

    os: OperatingSystem = "debian13"
    arch: Literal["x86_64", "aarch64", "ppc64le", "riscv64"] | None = None
    cpus: v.Count | None = None
    sockets: v.Count | None = None
    threads: v.Count | None = None
    memory: v.Memory | None = None
    gpus: _Gpus = ()
    switch: v.Name | None = None
    bmc: Annotated[Bmc, BeforeValidator(_bmc_fields, json_schema_input_type=Bmc | str)] | None = None
    image: v.Name | None = None
    interfaces: dict[v.InterfaceName, Interface] = Field(default_factory=dict)
    vars: v.Variables = Field(default_factory=dict)


class NodeEntry(NodeDefaults):
    """A node, or a range such as nid[001-064], whose addresses count up from the first node's."""

    groups: Annotated[tuple[v.GroupName, ...], v.Distinct] = ()
    addresses: dict[v.NetworkName, v.Address] = Field(default_factory=dict)
    mac: v.Mac | None = None
    macs: v.Line | None = None


class User(Section):
    """A user with the same ID on every node. The first of `accounts` is the default."""

    uid: v.UnixId
    gid: v.UnixId = 0  # filled in with the uid
    name: v.FullName = ""
    shell: v.AbsolutePath = "/bin/bash"
    home: v.AbsolutePath = ""  # filled in with /home/NAME
    keys: Annotated[tuple[v.PublicKey, ...], v.Distinct] = ()
    groups: Annotated[tuple[v.UnixName, ...], v.Distinct] = ()
    admin: bool = False
    accounts: Annotated[tuple[v.AccountName, ...], v.Distinct] = ()


class UserGroup(Section):
    """A Unix group with the same ID on every node."""

    gid: v.UnixId


class Ssh(Section):
    """Keys that may log in as root, and raw sshd settings."""

    root_keys: Annotated[tuple[v.PublicKey, ...], v.Distinct] = ()
    settings: v.Settings = {}


class Time(Section):
    """NTP servers and the time zone."""

    servers: Annotated[tuple[v.Host, ...], v.Distinct] = ()
    zone: v.TimeZone | None = None


class Repository(Section):
    """A package repository. `key` names a file with its armoured signing key."""

    url: v.Url
    suite: v.Suite | None = None
    components: tuple[v.Suite, ...] = ()
    key: NamedFile | None = None
    os: tuple[OperatingSystem, ...] = ()

    @property
    def key_text(self) -> str | None:
        return self.key.text if self.key else None


class Packages(Section):
    """Where packages come from, pinned versions, and further packages by node group."""

    proxy: v.Url | None = None
    repositories: dict[v.Name, Repository] = {}
    pins: dict[v.PackageName, v.Version] = {}
    install: dict[v.GroupName, Annotated[tuple[v.PackageName, ...], v.Distinct]] = {}


class Outbound(Section):
    """Somewhere that compute nodes may reach through the boot node; all ports unless some are listed."""

    to: v.Destination
    ports: Annotated[tuple[v.Ports, ...], v.Distinct] = ()
    protocol: Literal["tcp", "udp"] = "tcp"


class Nat(Section):
    """Ways out of the compute network."""

    outbound: tuple[Outbound, ...] = ()


class Partition(Section):
    """A Slurm partition. `nodes` is a selection such as "@compute!@gpu"."""

    # Selections in the file; node names once loaded.
    nodes: Annotated[
        tuple[v.Line, ...], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)
    ] = ("@compute",)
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
    switches: dict[v.Name, Annotated[tuple[v.Line, ...], BeforeValidator(_as_list, list[str] | str)]] = {}
    prolog: tuple[NamedFile, ...] = ()
    epilog: tuple[NamedFile, ...] = ()
    grace: Annotated[int, Field(ge=0, le=3600)] = 10
    settings: v.Settings = {}
    cgroup_settings: v.Settings = {}
    database_settings: v.Settings = {}


class Environment(Section):
    """What every shell on login and compute nodes starts with."""

    variables: dict[v.Identifier, v.Line] = {}
    aliases: dict[v.Name, v.Line] = {}
    scripts: tuple[NamedFile, ...] = ()


class Deploy(Section):
    """How nodes are reached and how many change at a time."""

    user: v.UnixName | None = None
    batch: v.Batch = 64
    connect_timeout: v.Seconds = 10
    confirm_timeout: v.Seconds = 60


class Lab(Section):
    """How much of the cluster the lab starts."""

    nodes_per_range: v.Count = 2


def _empty(section: type[Section]) -> Any:
    return Field(default_factory=section.model_construct)


class ClusterFile(Section):
    """One HPC cluster, as clustertool reads it."""

    version: Annotated[Literal["1"], BeforeValidator(str), WithJsonSchema({"enum": [1, "1"]})]
    name: v.ClusterName
    target: Literal["lab", "hardware"]
    networks: dict[v.NetworkName, NetworkEntry]
    nodes: dict[str, NodeEntry]
    groups: dict[v.GroupName, NodeDefaults] = {}
    roles: dict[v.GroupName, Annotated[tuple[v.RoleName, ...], v.Distinct]] = {}
    vars: v.Variables = {}
    users: dict[v.UnixName, User] = {}
    user_groups: dict[v.UnixName, UserGroup] = {}
    ssh: Ssh = _empty(Ssh)
    time: Time = _empty(Time)
    packages: Packages = _empty(Packages)
    nat: Nat = _empty(Nat)
    slurm: Slurm = _empty(Slurm)
    environment: Environment = _empty(Environment)
    deploy: Deploy = _empty(Deploy)
    lab: Lab = _empty(Lab)
