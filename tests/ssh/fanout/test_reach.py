from clustertool.fanout.reach import hosts_for
from clustertool.model.load import load_cluster


def test_the_boot_node_is_the_way_to_what_has_no_route(servers, tmp_path):
    """In the fleet's namespace, only its own subnet has a route."""
    (tmp_path / "cluster.yml").write_text(
        "version: 1\nname: demo\ntarget: hardware\ndeploy: {user: admin}\n"
        "networks: {inner: {subnet: 10.99.0.0/16}, outer: {subnet: 10.200.0.0/16}}\nnodes:\n"
        "  boot: {groups: [boot, sdb], addresses: {inner: 10.99.0.1, outer: 10.200.1.1}}\n"
        "  c[1-2]: {groups: [compute], addresses: {inner: 10.99.1.1}}\n"
    )
    (tmp_path / "config").write_text("Host c2\n  HostName elsewhere\n")
    hosts = hosts_for(
        load_cluster(tmp_path / "cluster.yml"), {"CLUSTERTOOL_SSH_CONFIG": f"{tmp_path}/config"}
    )
    assert {name: (host.address, host.jump, host.user) for name, host in hosts.items()} == {
        "boot": ("10.200.1.1", None, "admin"),
        "c1": ("10.99.1.1", "boot", "admin"),
        "c2": (None, None, "admin"),
    }
