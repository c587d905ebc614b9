"""The `directory` section."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator

from clustertool.model import values as v
from clustertool.model.sections.base import NamedFile, Section, as_list

_Listed = BeforeValidator(as_list, list[str] | str)
_Server = Annotated[
    str,
    v.matching(
        r"ldaps?://[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?/?",
        "an LDAP server",
        "write it like ldaps://ldap.example.org",
    ),
]
_DistinguishedName = Annotated[
    str,
    v.matching(
        r"[A-Za-z]+=[^\x00-\x1f\x7f]*[^\x00-\x20\x7f\\]",
        "a distinguished name",
        'write it like "dc=example,dc=org", in quotes',
    ),
]
_Group = Annotated[
    str, v.matching(r"[A-Za-z0-9_]([A-Za-z0-9_. -]*[A-Za-z0-9_.-])?", "a group's name", "give one an item")
]


class Directory(Section):
    """Accounts from LDAP, through SSSD. The password of `bind_dn` is the secret ldap_password."""

    servers: Annotated[tuple[_Server, ...], _Listed, v.Distinct]
    base: _DistinguishedName
    bind_dn: _DistinguishedName | None = None
    tls: bool = True
    ca: NamedFile | None = None
    layout: Literal["rfc2307", "rfc2307bis"] = "rfc2307"
    allow_groups: Annotated[tuple[_Group, ...], _Listed, v.Distinct] = ()
    min_id: v.UnixId = 1000
    settings: dict[v.SettingName, v.Line] = {}
    lab_entries: NamedFile | None = None
