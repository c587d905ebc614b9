"""The helpers that roles have in scope, beside `cluster` and `node`."""

from __future__ import annotations

from clustertool.model.cluster import Cluster
from clustertool.render.views import shell
from clustertool.render.views.links import links
from clustertool.render.views.network import NetworkView
from clustertool.render.views.people import PeopleView
from clustertool.render.views.slurm import Sizes, SlurmView
from clustertool.render.views.software import SoftwareView
from clustertool.render.views.ssh import SshView


def views(cluster: Cluster, sizes: Sizes) -> dict[str, object]:
    network = NetworkView(cluster)
    return {
        "links": lambda node: links(cluster, node),
        "network": network,
        "people": PeopleView(cluster),
        "shell": shell,
        "slurm": SlurmView(cluster, sizes),
        "software": SoftwareView(cluster),
        "ssh": SshView(cluster, network),
    }
