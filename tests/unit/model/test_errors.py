"""Each fault gives exactly one error, on its own line, and no others in its wake."""

import contextlib
import re

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clustertool import resources
from clustertool.model.document import read_yaml
from clustertool.model.load import load_cluster
from clustertool.model.problems import BadFileError

X = "x: {addresses: {login: 10.10.1.9}, %s}"


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("x: {adresses: {login: 10.10.1.9}}", "did you mean addresses?"),
        ("x: {}", "has no address"),
        ("x: {groups: [eslogin], addresses: {logn: 10.10.1.9}}", "did you mean login?"),
        ("x: {addresses: {login: 10.10.1.500}}", "not an IPv4 address"),
        ("x: {addresses: {login: 10.10.1.010}}", "not an IPv4 address"),
        ("x: {addresses: {login: 10.10.2.1}}", "outside the login network"),
        ("x: {addresses: {login: 10.10.1.0}}", "network address"),
        ("x: {addresses: {login: 10.10.1.255}}", "broadcast address"),
        ("x[1-9]: {addresses: {login: 10.10.1.250}}", "run off the end of 10.10.1.0/24 at x6"),
        ("x: {addresses: {compute: 10.10.17.3}}", "as n03 does at cluster.yml:9"),
        ("N02: {addresses: {login: 10.10.1.9}}", "named twice, first at cluster.yml:9"),
        ("x[1,1]: {addresses: {login: 10.10.1.9}}", "named twice"),
        ("x_1: {addresses: {login: 10.10.1.9}}", "not a valid host name"),
        ("localhost: {addresses: {login: 10.10.1.9}}", "can't be a node's name"),
        ("x[1-200000]: {addresses: {login: 10.10.1.9}}", "more than 200,000 nodes"),
        ("x[1-99999999999]y[1-99999999999]: {}", "more than 200,000 nodes"),
        ("x[1-2]: {addresses: {login: 10.10.1.9}, mac: 525400123456}", "one MAC can't serve"),
        ("x: {groups: [sdb], addresses: {compute: 10.10.16.9}}", "second sdb node"),
        (X % "groups: [compute]", "no address on compute"),
        (X % "groups: compute", "expected a list"),
        (X % "os: debian11", "expected debian13 or debian12 or el9"),
        (X % "mac: 52:54:00:12:34", "not a MAC"),
        (X % "mac: ff:ff:ff:ff:ff:ff", "multicast"),
        (X % "macs: nowhere.csv", "cannot read"),
        (X % "macs: ../macs.csv", "outside"),
        (X % "memory: lots", "not an amount of memory"),
        (X % "cpus: 10, sockets: 4", "don't divide"),
        (X % "gpus: 'a100:0'", "too small"),
        (X % "gpus: {typ: a100, count: 1}", "did you mean type?"),
        (X % "bmc: 10.10.1.2", "as head does"),
        (X % "interfaces: {b0: {type: bond}}", "needs members"),
        (X % "interfaces: {e0: {vlan: 5}}", "type: vlan"),
        (X % "interfaces: {e0: {network: compute}}", "no address on 'compute'"),
    ],
)
def test_bad_node(site, nodes, expected):
    error = site.error(nodes=nodes)
    assert error.startswith("cluster.yml:10: ") and expected in error


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("slrum: {}", "did you mean slurm?"),
        ("name: again", "given twice, first at cluster.yml:2"),
        ("roles: {compute: [absent]}", "no role 'absent'"),
        ("roles: {comptue: []}", "did you mean compute?"),
        ("users: {a: {}}", "has no uid"),
        ("users: {a: {uid: x}}", "whole number"),
        ("users: {a: {uuid: 2000}}", "did you mean uid?"),
        ("users: {a b: {uid: 2000}}", "not a valid user"),
        ("users: {root: {uid: 2000}}", "system account"),
        ("users: {a: {uid: 33}}", "belongs to the system"),
        ("users: {a: {uid: 2000}, b: {uid: 2000}}", "b has the uid 2000, as a does"),
        ("users: {a: {uid: 2000}, b: {uid: 2001, gid: 2000}}", "b has the gid 2000"),
        ("user_groups: {a: {gid: 3000}, b: {gid: 3000}}", "b has the gid 3000"),
        ("users: {a: {uid: 2000, accounts: [x]}}", "no account 'x'"),
        ("users: {a: {uid: 2000, groups: [x]}}", "no user group 'x'"),
        ("users: {a: {uid: 2000, name: 'a:0:0'}}", "/etc/passwd"),
        ("users: {a: {uid: 2000, home: /home/../etc}}", "plain absolute path"),
        ("users: {a: {uid: 2000, home: /home}}", "can't be a user's home"),
        ("ssh: {root_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAA]}", "cut short"),
        ("ssh: {settings: {Match: all}}", "can't be a raw setting"),
        ("slurm: {settings: {Port: [6818-6828]}}", "not a list"),
        ("slurm: {settings: {MaxJobCount: 1, maxjobcount: 2}}", "given twice"),
        (r'slurm: {settings: {A: "b\nc"}}', "one line"),
        (r"slurm: {settings: {A: 'b\'}}", "at the end"),
        ("slurm: {partitions: {a: {default: true}, b: {default: yes}}}", "second default"),
        ("slurm: {partitions: {a: {nodes: n09}}}", "no node 'n09'"),
        ("slurm: {partitions: {a: {nodes: head}}}", "not in the compute group"),
        ("slurm: {partitions: {a: {settings: {State: UP Hidden=YES}}}}", "leave out spaces"),
        ("slurm: {partitions: {a: {max_time: 2h}}}", "time limit"),
        ("slurm: {accounts: {a: {parent: b}, b: {parent: a}}}", "a -> b -> a"),
        ("slurm: {accounts: {a: {description: it's}}}", "without quotes"),
        ("slurm: {switches: {a: [b], b: [a]}}", "loop"),
        ("slurm: {switches: {a: [b]}}", "no switch 'b'"),
        ("slurm: {switches: {a: [c], b: [c], c: []}}", "below both"),
        ("slurm: {prolog: [absent.sh]}", "cannot read"),
        ("packages: {install: {compute: [--force]}}", "package name"),
        ("packages: {proxy: 'http://a\";b'}", "plain URL"),
        ("environment: {variables: {A-B: x}}", "variable name"),
        ("nat: {outbound: [{to: 192.0.2.1, ports: [70000]}]}", "not a port"),
        ("nat: {outbound: [{ports: [1]}]}", "has no to"),
        ("deploy: {batch: 0%}", "batch size"),
    ],
)
def test_bad_section(site, rest, expected):
    error = site.error(rest)
    assert error.startswith("cluster.yml:10: ") and expected in error


@pytest.mark.parametrize(
    ("change", "nodes", "expected"),
    [
        (("target: hardware\n", ""), "", ":1: the file has no target"),
        (("version: 1", "version: 2"), "", ":1: version: expected 1"),
        (("10.10.1.0/24", "10.10.1.1/24"), "", ":5: networks.login.subnet: 10.10.1.1/24 is not the start"),
        (("10.10.1.0/24", "10.10.0.0/16"), "", ":6: compute (10.10.16.0/20) overlaps login"),
        (("/24}", "/24, gateway: 10.9.9.9}"), "", ":5: 10.9.9.9 is outside"),
        (("boot, sdb", "boot"), "", ":9: compute nodes need a node in the group sdb"),
        (("boot, sdb", "sdb"), X % "groups: [eslogin]", ":10: x can't reach compute nodes"),
        (
            ("boot, sdb", "boot"),
            X % "groups: [eslogin]" + "\ny: {groups: [sdb], addresses: {compute: 10.10.16.9}}",
            ":10: x shares no network with y",
        ),
        (("", ""), "head-login: {addresses: {login: 10.10.1.9}}", ":8: head-login names head's address"),
        (
            ("", ""),
            "x: {groups: [compute], addresses: {compute: 10.10.16.9}, switch: s}",
            ":9: n[01-04] has no",
        ),
    ],
)
def test_bad_cluster(site, change, nodes, expected):
    assert expected in site.error(nodes=nodes, change=change)


def test_errors_of_shape_and_meaning_come_together(site):
    nodes = "a: {addresses: {login: 10.10.1.2}, cpus: many}\nb: {addresses: {login: 10.9.9.9}, os: x, os: y}"
    rest = "users:\n  u:\n    uid: 2000\n    accounts:\n      - Bad Name\n      - absent\n  v: {}\n"
    lines = [int(error.split(":")[1]) for error in site.errors(rest, nodes)]
    assert lines == [10, 10, 11, 11, 11, 16, 17, 18]


def test_a_private_key_is_not_repeated_in_the_error(site):
    assert "b3BlbnNzaA" not in site.error("ssh: {root_keys: ['BEGIN OPENSSH PRIVATE KEY b3BlbnNzaA']}")


def test_files_past_the_limits_are_refused_unparsed(site):
    assert "more than 200,000 nodes" in site.error(nodes="x: {addresses: [\n" * 200_001)
    assert "larger than 32 MiB" in site.error(nodes=X % "macs: m.csv", files={"m.csv": bytes(33 << 20)})


def _slots(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if not isinstance(item, str):
            yield from _slots(item)


@settings(
    derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.data())
def test_a_damaged_file_is_loaded_or_refused_cleanly(site, data):
    text = (resources.INVENTORIES / "lonestar5/cluster.yml").read_text()
    tree = read_yaml(re.sub(r"(?m)^  nid\[00[37].*", "", text), "f").data
    for container, key in data.draw(st.lists(st.sampled_from(list(_slots(tree))), min_size=1, max_size=4)):
        container[key] = data.draw(
            st.sampled_from(["", "0", "a b", "[", [], [[]], [""], {}, {"": ""}, {"a": {}}])
        )
    dumper = type("Dumper", (yaml.CSafeDumper,), {})
    dumper.add_multi_representer(str, lambda self, value: self.represent_str(str(value)))
    path = site.write(files={"cluster.yml": yaml.dump(tree, Dumper=dumper)})
    with contextlib.suppress(BadFileError):
        assert all(node.address for node in load_cluster(path).nodes.values())
