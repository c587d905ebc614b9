"""Checks the LDAP directory, and says what stands in for it in the lab."""

from __future__ import annotations

from urllib.parse import urlsplit

from clustertool.model.cluster import Cluster, Node
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.directory import Directory
from clustertool.model.source import Source

STAND_IN_PORT = 3389
_SET_BY_KEYS = {
    "ldap_uri": "servers",
    "ldap_search_base": "base",
    "ldap_default_bind_dn": "bind_dn",
    "ldap_default_authtok": "`clustertool secret set ldap_password`",
    "ldap_id_use_start_tls": "tls",
    "ldap_tls_reqcert": "ca",
    "ldap_tls_cacert": "ca",
    "ldap_schema": "layout",
    "simple_allow_groups": "allow_groups",
    "min_id": "min_id",
}


def check_directory(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    ldap, path = cluster.ldap, ("directory",)
    if not ldap:
        return
    if not ldap.servers:
        source.error((*path, "servers"), "the directory has no server", "add one: ldaps://ldap.example.org")
    if ldap.ca and "-----BEGIN CERTIFICATE-----" not in ldap.ca.text:
        source.error((*path, "ca"), f"{ldap.ca.name} is not a PEM certificate", "convert it: `openssl x509`")
    if not ldap.tls and ldap.bind_dn and any(each.startswith("ldap:") for each in ldap.servers):
        place = source.document.place(*path, "tls")
        source.problems.warn(place, "the bind password will cross the network in the clear", "remove `tls`")
    for name in ldap.settings:
        if key := _SET_BY_KEYS.get(name.lower()):
            source.error((*path, "settings", name), f"{name} can't be a raw setting", f"use {key}")
    if cluster.target == "hardware" and not source.has_lost_nodes():
        _check_way_out(source, cluster, ldap, samples)


def _check_way_out(source: Source, cluster: Cluster, ldap: Directory, samples: list[Node]) -> None:
    inner = cluster.networks.get(cluster.compute_network or "")
    if not inner or inner.gateway or cluster.nat.outbound:
        return
    is_within = any(urlsplit(each).hostname in cluster.nodes for each in ldap.servers)
    if not is_within and (node := next((n for n in samples if [*n.addresses] == [inner.name]), None)):
        place = source.document.place("directory", "servers")
        hint = "list the servers' addresses under nat.outbound"
        source.problems.warn(place, f"{node.entry} may have no way to the directory", hint)


def directory_stand_in(cluster: Cluster) -> Directory | None:
    """A slapd on the keeper, which has no certificate and asks for no password."""
    if not cluster.ldap:
        return None
    server = f"ldap://{cluster.keeper}:{STAND_IN_PORT}"
    return cluster.ldap.model_copy(
        update={
            "servers": (server,),
            "bind_dn": None,
            "tls": False,
            "ca": None,
            "layout": "rfc2307",
            "settings": {},
        }
    )
