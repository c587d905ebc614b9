import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from clustertool import resources
from clustertool.model.load import load_cluster
from clustertool.model.rehearsal import rehearse


def test_addresses_and_bmcs_count_up(site):
    nodes = site.load(
        "groups: {gpu: {bmc: {protocol: redfish}}}",
        "x[1-3]: {groups: [gpu], addresses: {login: 10.10.1.9, compute: 10.10.18.255}, bmc: 10.9.0.1}",
    ).nodes
    assert nodes["x2"].addresses == {"login": "10.10.1.10", "compute": "10.10.19.0"}
    assert nodes["x2"].address == "10.10.19.0"
    assert (nodes["x3"].bmc.address, nodes["x3"].bmc.protocol) == ("10.9.0.3", "redfish")


def test_the_node_wins_then_its_last_group(site):
    node = site.load(
        """
        vars: {a: file, b: file}
        groups:
          big: {memory: 1.5T, cpus: 8}
          small: {memory: 2G, cpus: 4, gpus: "a100:2", vars: {b: group}}
          all: {os: el9, memory: 1}
        """,
        "x: {groups: [small, big], addresses: {login: 10.10.1.9}, cpus: 2}",
    ).nodes["x"]
    assert (node.os, node.cpus, node.memory, node.vars) == (
        "el9",
        2,
        1536 * 1024,
        {"a": "file", "b": "group"},
    )
    assert [(gpu.type, gpu.count) for gpu in node.gpus] == [("a100", 2)]


def test_vars_type_only_what_is_unambiguous(site):
    cluster = site.load("vars: {v: [false, 'false', 12, '12', 0644, 12:00:00, no, 1.10]}")
    assert cluster.vars["v"] == [False, "false", 12, "12", "0644", "12:00:00", "no", "1.10"]


def test_anchors_and_empty_sections(site):
    cluster = site.load(
        "x-user: &u {shell: /bin/sh}\nusers:\n  a: {<<: *u, uid: 2000}\nssh:\nroles:\n  compute:\n"
    )
    user = cluster.users["a"]
    assert (user.shell, user.gid, user.home, cluster.roles) == ("/bin/sh", 2000, "/home/a", {"compute": ()})


def test_users_may_share_a_declared_group(site):
    users = "users: {a: {uid: 2000, gid: 3000}, b: {uid: 2001, gid: 3000, groups: [video]}}"
    assert site.load(f"{users}\nuser_groups: {{lab: {{gid: 3000}}}}").users["b"].gid == 3000


@pytest.mark.parametrize(
    "key", [ed25519.Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP256R1())]
)
def test_public_keys(site, key):
    line = f'from="10.*" {key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()} a@b'
    assert site.load(f"ssh:\n  root_keys:\n    - |\n      {line}\n").ssh.root_keys == (line,)


def test_partitions(site):
    assert site.load().slurm.partitions["normal"].default
    empty, short = site.load(
        "slurm: {partitions: {empty: {nodes: []}, short: {nodes: '@compute!n02', max_time: 12:00:00}}}"
    ).slurm.partitions.values()
    assert (empty.nodes, empty.default) == ((), False)
    assert (short.nodes, short.default, short.max_time) == (("n01", "n03", "n04"), True, "12:00:00")


def test_scripts_get_unix_line_ends_and_are_kept_as_inputs(site):
    cluster = site.load("slurm: {prolog: [hooks/a.sh]}", files={"hooks/a.sh": b"\xef\xbb\xbftrue\r\n"})
    assert [(script.name, script.text) for script in cluster.slurm.prolog] == [("a.sh", "true\n")]
    assert set(cluster.inputs) == {"cluster.yml", "hooks/a.sh"}


def test_a_misspelt_built_in_group_is_pointed_out(site):
    (warning,) = site.load(change=("[compute]", "[comptue]")).warnings
    assert warning.hint == "did you mean compute?"


def test_rehearsing_lonestar5():
    cluster = load_cluster(resources.INVENTORIES / "lonestar5/cluster.yml")
    lab = rehearse(cluster)
    assert (len(cluster.groups["compute"]), len(lab.groups["compute"]), cluster.warnings) == (1252, 6, ())
    assert lab.slurm.partitions["gpu"].nodes == ("nid01229",)
    assert (lab.nodes["nid01229"].memory, lab.nodes["nid01229"].gpus) == (None, ())
    assert "GPUs: nid01229" in lab.unrehearsed
    assert rehearse(lab) == lab


def test_rehearsal_drops_what_lies_outside(site):
    cluster = site.load("""
        groups: {compute: {os: el9, bmc: 10.9.0.1}}
        slurm: {settings: {DefMemPerCPU: 90000, MaxJobCount: 5}}
        time: {servers: [ntp.example.org]}
        packages: {proxy: "http://proxy.example.org", pins: {munge: 1.0}}
        """)
    lab = rehearse(cluster)
    assert list(lab.nodes) == ["head", "n01", "n02"]
    assert (lab.nodes["n01"].os, lab.nodes["n01"].bmc) == ("debian13", None)
    assert (lab.time.servers, lab.packages.proxy, lab.packages.pins) == ((), None, {})
    assert all(word in str(lab.unrehearsed) for word in ("2 of 5", "el9", "BMC", "ntp.", "proxy.", "munge"))
    assert lab.slurm.settings == {"MaxJobCount": "5"}
    assert lab.state_dir != cluster.state_dir


def test_many_single_entries_make_a_small_lab(site):
    entries = "\n".join(
        f"x{n}: {{groups: [compute, rack{n}], addresses: {{compute: 10.10.20.{n}}}, switch: s{n}}}"
        for n in range(1, 201)
    )
    rest = "groups: {compute: {switch: s1}}\nslurm: {switches: {top: 's[1-200]'}}\nroles: {rack9: [own]}"
    lab = rehearse(site.load(rest, entries, files={"roles/own/state.yml": ""}))
    assert list(lab.nodes) == ["head", "n01", "n02", "x9"]
    assert lab.slurm.switches == {"top": ("s1", "s9")}
