"""Which nodes get compilers, and which keeps the spider cache."""

import pytest

from clustertool.workflows.export import offline_renderer


def modules_roles(cluster):
    nodes = list(cluster.nodes.values())
    renderer = offline_renderer(cluster, nodes)
    return {node.name: role for node in nodes for role in renderer.bundle(node) if role.name == "modules"}


@pytest.mark.parametrize(
    ("apps", "keeper"),
    [
        (None, "login1"),
        ({"server": "boot"}, "boot"),
        ({"server": "boot", "read_only": True, "writers": ["compute", "eslogin"]}, "login1"),
        ({"source": "filer:/apps", "groups": ["all"], "writers": ["sdb"]}, "sdb"),
    ],
)
def test_one_node_that_can_write_keeps_the_cache(cluster_with, apps, keeper):
    roles = modules_roles(
        cluster_with(environment={"modules": {}}, storage={"/opt/apps": apps} if apps else {})
    )
    assert [name for name, role in roles.items() if role.services] == [keeper]


def test_nodes_without_compilers_still_get_the_libraries(cluster_with):
    roles = modules_roles(cluster_with(environment={"modules": {"compilers_on": "eslogin"}}))
    assert set(roles["n1"].packages) == {"lmod", "libgomp1", "libgfortran5", "libmpich12"}
    assert {"gcc", "libmpich-dev"} < set(roles["login1"].packages)


@pytest.mark.parametrize("system", ["debian13", "debian12", "el9"])
def test_every_system_gets_an_mpi_under_each_compiler(cluster_with, system):
    cluster = cluster_with(
        groups={group: {"os": system} for group in ("boot", "sdb", "eslogin", "compute")},
        users={"bob": {"uid": 2002, "shell": "/bin/tcsh"}},
        environment={
            "named": {"a_env": {"mask": "/etc/profile.d/vendor.csh"}, "b_env": {"modules": []}},
            "modules": {"compilers": {"gcc": {}, "acme/1.0": {"path": "/opt/acme", "cc": "acc"}}},
        },
    )
    paths = [file.path for file in modules_roles(cluster)["n1"].files]
    assert len([path for path in paths if "/modulefiles/mpich/4." in path]) == 2
