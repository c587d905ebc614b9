"""The host keys of the nodes that we boot. They come from the vault, so nobody has to accept them."""

from __future__ import annotations

from collections.abc import Mapping

from clustertool.deploy.records import cached_records, write_state
from clustertool.fanout.reach import BOOTED_KNOWN_HOSTS
from clustertool.model.cluster import Cluster


def trust_booted_nodes(cluster: Cluster, public_keys: Mapping[str, str]) -> None:
    _write(cluster, _lines(cluster, public_keys))


def _lines(cluster: Cluster, public_keys: Mapping[str, str]) -> list[str]:
    lines = []
    for node in cluster.booted:
        if key := public_keys.get(f"host_key/{node.name}"):
            names = [node.name, *(f"{node.name}-{each}" for each in node.addresses), *node.addresses.values()]
            lines.append(f"{','.join(names).lower()} {key}\n")
    return lines


def _write(cluster: Cluster, lines: list[str]) -> None:
    if lines:
        write_state(cluster, BOOTED_KNOWN_HOSTS, "".join(dict.fromkeys(lines)).encode())


def trust_from_vault(cluster: Cluster) -> None:
    """For a clone that is new, or has just pulled another admin's vault."""
    from clustertool.secrets.kinds import public_key
    from clustertool.secrets.vault import Vault

    vault, path = Vault(cluster), cluster.state_dir / BOOTED_KNOWN_HOSTS
    if vault.path.exists() and not (path.exists() and path.stat().st_mtime >= vault.path.stat().st_mtime):
        secrets = vault.read()
        names = (name for node in cluster.booted if (name := f"host_key/{node.name}") in secrets)
        lines = _lines(cluster, {name: public_key(name, secrets[name]) for name in names})
        # A node has its earlier key until a deploy has reached it with the new one.
        _write(cluster, [*_lines(cluster, cached_records(cluster).public_keys), *lines])
