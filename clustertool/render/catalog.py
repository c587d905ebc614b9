"""Which roles a cluster has, in which order, and for which groups."""

from __future__ import annotations

from dataclasses import dataclass

from clustertool import resources
from clustertool.errors import UsageError
from clustertool.model.cluster import Cluster
from clustertool.model.problems import Place
from clustertool.render.description import read_document
from clustertool.render.faults import top_of
from clustertool.render.state import Role

SITE_STAGE = "site"


@dataclass(frozen=True)
class Assignment:
    role: Role
    groups: frozenset[str]
    when: str
    place: Place


def assignments(cluster: Cluster) -> list[Assignment]:
    """The built-in roles, then the site's in the order in which the file first names them."""
    named: dict[str, set[str]] = {}
    for group, names in cluster.roles.items():
        for name in names:
            named.setdefault(name, set()).add(group)
    order = read_document(resources.ROLES / "order.yml")
    found = []
    for index, entry in enumerate(order.data):
        name = entry["role"]
        if name in named and (cluster.directory / "roles" / name).is_dir():
            hint = "a built-in role has that name; rename yours"
            raise UsageError(f"{cluster.directory / 'roles' / name}: the role's name is taken", hint)
        role = Role(name, entry["stage"], resources.ROLES / name, is_site=False)
        groups = frozenset(entry["groups"]) | named.pop(name, set())
        found.append(Assignment(role, groups, entry.get("when", ""), order.place(index)))
    for name, site_groups in named.items():
        role = Role(name, SITE_STAGE, cluster.directory / "roles" / name, is_site=True)
        if not role.directory.is_dir():
            raise UsageError(f"{cluster.path}: there is no role {name} in {role.directory.parent}")
        found.append(Assignment(role, frozenset(site_groups), "", top_of(cluster.path)))
    return found
