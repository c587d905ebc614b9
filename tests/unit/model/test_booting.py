import pytest

LOGIN = "login1: {groups: [eslogin], addresses: {login: 10.10.1.11}, boot: disk}"


def test_a_node_boots_on_the_compute_network_with_its_groups_image_and_all_kernel_arguments(site):
    cluster = site.load(
        "groups: {all: {kernel_args: quiet}, compute: {boot: ram, kernel_args: 'nosmt console=ttyS1'}}",
        "gpu1: {groups: [compute], addresses: {login: 10.10.1.9, compute: 10.10.18.1}, kernel_args: [a=b]}",
    )
    node = cluster.nodes["gpu1"]
    assert (node.boot, node.boot_network, node.image) == ("ram", "compute", "compute")
    assert node.kernel_args == ("quiet", "nosmt", "console=ttyS1", "a=b")
    assert [node.name for node in cluster.booted] == ["n01", "n02", "n03", "n04", "gpu1"]


def test_an_image_alone_starts_no_dhcp(site):
    cluster = site.load("groups: {compute: {image: old}}")
    assert cluster.booted == []
    assert "will not boot its image" in str(cluster.warnings[0])


def test_another_network_gets_dhcp_only_when_asked(site):
    assert "login1 is on no network that nodes boot on" in site.error(nodes=LOGIN)
    cluster = site.load(nodes=LOGIN, change=("10.10.1.0/24}", "10.10.1.0/24, boot: true}"))
    assert cluster.nodes["login1"].boot_network == "login"


@pytest.mark.parametrize(
    ("rest", "nodes", "message"),
    [
        ("groups: {all: {boot: disk}}", "", "head can't boot from itself"),
        ("", "db: {groups: [sdb], addresses: {compute: 10.10.16.9}, boot: ram}", "would lose Slurm's jobs"),
        ("", "x: {groups: [odd], addresses: {compute: 10.10.16.9}, boot: ram}", "nobody could log in"),
        ("groups: {compute: {boot: ram, arch: ppc64le}}", "", "ppc64le nodes can't be booted"),
        ("groups: {compute: {kernel_args: ['a || shell']}}", "", "is not a kernel argument"),
        ("groups: {compute: {kernel_args: 'x=${root-path}'}}", "", "is not a kernel argument"),
        ("groups: {compute: {kernel_args: clustertool.mode=install}}", "", "is not a kernel argument"),
        ("groups: {compute: {boot: ram, kernel_args: '" + "abcd " * 400 + "'}}", "", "over 1500 bytes"),
        ("groups: {compute: {boot: ram, image: compute@12}}", "", "is not an image"),
    ],
)
def test_what_cannot_boot_is_refused_with_its_line(site, rest, nodes, message):
    assert any(message in error and error.startswith("cluster.yml:10:") for error in site.errors(rest, nodes))
