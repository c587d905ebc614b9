import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.model.disks import install_settings
from clustertool.model.problems import BadValueError
from clustertool.model.sections.disk import _parse_size

NODE = "x: {groups: [eslogin], addresses: {compute: 10.10.16.9}, boot: disk, disk: %s}"


@pytest.mark.parametrize(
    ("disk", "expected"),
    [
        ("sda", "is not a device"),
        ("/dev/../etc/passwd", "is not a device"),
        ("{modl: X}", "did you mean model?"),
        ("{min_size: 400}", "give a unit"),
        ("{min_size: 2T, max_size: 1T}", "less than min_size"),
        ("{max_size: 10G, layout: {/: 20G}}", "over max_size"),
        ("{layout: {/var: 10G}}", "has no /"),
        ("{layout: {/: rest, /var: {type: xfs}}}", "can't both take the rest"),
        ("{layout: {/: 50%}}", "or write rest"),
        ("{layout: {/: 500M}}", "too small for /"),
        ("{layout: {/: {type: btrfs}}}", "expected ext4 or xfs"),
        ("{layout: {/: {siz: 4G}}}", "did you mean size?"),
        ("{layout: {/: rest, /etc: 1G}}", "leave it on /"),
        ("{layout: {/: rest, /boot/efi: 1G}}", "leave it on /"),
        ("{layout: {/: rest, var: 1G}}", "not a mount point"),
        ("{layout: {/: rest, swap: {size: 1G, type: xfs}}}", "swap has no file system"),
        ("{layout: {/: {options: ['a b']}}}", "not a mount option"),
    ],
)
def test_a_fault_gives_one_error_on_its_line(site, disk, expected):
    error = site.error(nodes=NODE % disk)
    assert error.startswith("cluster.yml:10: ")
    assert expected in error


def test_a_serial_cannot_serve_a_group(site):
    assert "each of 4 nodes" in site.error("groups: {compute: {boot: disk, disk: {serial: S1}}}")


def test_a_partition_may_not_hide_under_shared_storage(site):
    node = NODE % "{layout: {/: 9G, /home: rest}}"
    assert "would hide" in site.error("storage: {/home: {server: head}}", node)
    assert site.load("storage: {/home: {server: x}}", node)


def test_text_stays_text_and_sizes_are_binary(site):
    cluster = site.load(nodes=NODE % "{serial: 0012, rotational: false, layout: {swap: 1.5G, /: rest}}")
    found = install_settings(cluster.nodes["x"])
    assert found["criteria"] == {"serial": "0012", "rotational": False}
    assert [tuple(each.values())[:3] for each in found["layout"]] == [
        ("swap", "swap", 1536),
        ("/", "ext4", None),
    ]


@settings(derandomize=True, max_examples=100)
@given(
    st.integers(1, 10**6), st.sampled_from("MGTmgt"), st.sampled_from(["", "B", "iB"]), st.text(max_size=8)
)
def test_sizes(number, unit, suffix, junk):
    assert _parse_size(f"{number}{unit}{suffix}") == number * 1024 ** "mgt".index(unit.lower())
    try:
        assert _parse_size(junk) >= 1
    except BadValueError as error:
        assert "not a size" in error.message
