"""The jails as the controller sees them: it reaches their nodes by SSH, and can make their trees."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from clustertool.errors import ClustertoolError, UsageError
from clustertool.fanout.channel import Unreachable
from clustertool.fanout.route import Route
from clustertool.fanout.ssh_config import SshConfig
from clustertool.jails.door import Door
from clustertool.jails.site import Site
from clustertool.model.cluster import Cluster, Node
from clustertool.model.jails import jail_model, jail_node, jail_nodes
from clustertool.resources import IMAGES
from clustertool.workflows.changes import fleet_of

if TYPE_CHECKING:
    from clustertool.fanout.fleet import Fleet
    from clustertool.images.blueprint import Blueprint, Blueprints
    from clustertool.images.host import Report

_INSTALLED = "dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version}\\n'"


class ClusterSite(Site):
    def __init__(self, cluster: Cluster, acting_as: str | None, report: Report) -> None:
        if not cluster.jails:
            raise UsageError(
                f"{cluster.path} declares no jails", "add one, like `jails: {open: {group: staff}}`"
            )
        self._cluster = cluster
        self._report = report
        self._fleet = fleet_of(cluster)
        self._ssh = {node: _ssh_arguments(self._fleet, node) for node in sorted(jail_nodes(cluster))}
        super().__init__([Door(node, ssh, acting_as) for node, ssh in self._ssh.items()])

    def door_to(self, name: str) -> Door:
        if jail := self._cluster.jails.get(name):
            return next(door for door in self.doors if door.node == jail_node(self._cluster, jail))
        return super().door_to(name)

    def ready(self, name: str) -> Door:
        door = self.door_to(name)
        if name in self._cluster.jails and any(
            row["name"] == name and row["access"] and not row["image"] for row in door.ask("jails")
        ):
            self._report(f"The jail {name} has no tree yet; making it")
            self._send([name])
        return door

    def refresh(self, names: Sequence[str], force: bool) -> dict[str, str]:
        names = names or list(self._cluster.jails)
        sent = self._send([name for name in names if name in self._cluster.jails])
        clones = [name for name in names if name not in sent]
        return sent | (super().refresh(clones, force) if clones else {})

    def _send(self, names: list[str]) -> dict[str, str]:
        from clustertool.deploy.keeper import Keeper
        from clustertool.images.blueprint import Blueprints

        cluster, images = self._cluster, {}
        with self._fleet as fleet:
            blueprints = Blueprints(cluster, Keeper(cluster, fleet).read(last=1)[0])
            for name in names:
                versions = self._versions(fleet, jail_model(cluster, cluster.jails[name]))
                images[name] = self._send_one(name, _blueprint(cluster, blueprints, name), versions)
        return images

    def _send_one(self, name: str, blueprint: Blueprint, versions: dict[str, str]) -> str:
        """Jails that are alike share one tree, so the second finds its image there."""
        from clustertool.images.host import cache_folder, digest, locked
        from clustertool.images.tree import build_tree

        node = jail_node(self._cluster, self._cluster.jails[name])
        door = Door(node, self._ssh[node], None)
        if all(row["name"] != name for row in door.ask("jails")):
            raise ClustertoolError(f"{node} does not have the jail {name} yet", "run `clustertool deploy`")
        image = digest(blueprint.id, repr(sorted(versions.items())))
        if door.ask("has_image", image=image):
            door.ask("take_image", name=name, image=image, size=None)
            return image
        # Always this name, so that interrupted runs can't pile archives up.
        archive = cache_folder() / "jail.tar"
        with locked(archive.with_suffix(".lock"), self._report, "another jail's refresh"):
            try:
                build_tree(blueprint, archive, self._report, kept=versions)
                size = archive.stat().st_size
                self._report(f"Sending {size >> 20} MiB to {node}")
                door.ask("take_image", [archive], name=name, image=image, size=size)
            finally:
                archive.unlink(missing_ok=True)
        return image

    def _versions(self, fleet: Fleet, model: Node) -> dict[str, str]:
        """What is built against a newer library than the compute nodes have may not run on them."""
        from clustertool.images.store import BootNodeStore
        from clustertool.images.usage import lookup

        if model.boot != "other":
            image = lookup(BootNodeStore(self._cluster, fleet).listing(), model.image or "")
            if not image:
                raise ClustertoolError(
                    f"the image {model.image} is not built yet", "run `clustertool deploy`"
                )
            return dict(image["packages"])
        if not model.os.startswith("debian"):
            return {}
        (result,) = fleet.run([model.name], _INSTALLED, timeout=60)
        if result.status != 0:
            message = (
                f"{model.name} did not tell which packages it has: {result.error or 'dpkg-query failed'}"
            )
            raise ClustertoolError(message, "name a compute node that is up under the jail's `like`")
        rows = map(str.split, result.stdout.decode(errors="replace").splitlines())
        return {row[1]: row[2] for row in rows if len(row) == 3 and row[0] == "installed"}


def _blueprint(cluster: Cluster, blueprints: Blueprints, name: str) -> Blueprint:
    from clustertool.model.toolchains import build_packages

    jail = cluster.jails[name]
    model = jail_model(cluster, jail)
    compute = blueprints.tree([model]) if model.boot == "other" else blueprints.image(model.image_name or "")
    tools = (
        *compute.recipe.packages_in(IMAGES / "jail"),
        *build_packages(cluster.environment.modules, model.os),
    )
    return replace(
        compute,
        packages=tuple(sorted({*compute.packages, *tools, *jail.packages})),
        roles=tuple(role for role in compute.roles if role.name != "netboot"),
        folders=(*compute.folders, IMAGES / "jail"),
        bootable=None,
    )


def _ssh_arguments(fleet: Fleet, node: str) -> list[str]:
    """A session needs a terminal and endless streams, so it takes OpenSSH and not a held connection."""
    host = fleet.hosts[node]
    try:
        route = Route(host, SshConfig(host.config, os.environ), os.environ)
        options = [*route.ssh_options(), f"-oConnectTimeout={round(fleet.connect_timeout)}"]
    except Unreachable as error:
        raise ClustertoolError(f"{node}: {error}") from None
    return [*options, "-oServerAliveInterval=30", "-l", route.user, "--", node]
