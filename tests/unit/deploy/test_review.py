import pytest

from clustertool.deploy import refusals, slurm_version
from clustertool.deploy.history import Deploy
from clustertool.deploy.plan import Plan, Request
from clustertool.deploy.records import Records
from clustertool.deploy.slurm_version import Release
from clustertool.deploy.steps import waves
from clustertool.secrets.redaction import Redactor


def plan_of(cluster, request=None, names=None, memory=64000, slurm="24.11.5-4", roles=None):
    observations = {
        name: {
            "facts": {"os": "debian13", "hostname": name, "memory": memory, "cpus": 8},
            "deployed_as": "",
            "unconfirmed": [],
            "versions": {"slurmdbd" if name == "head" else "slurmd": slurm},
            "roles": roles or {},
        }
        for name in names or cluster.nodes
    }
    return Plan(cluster, request or Request(), [], {}, {}, observations, {}, Redactor([]))


def record(slurm, result="done"):
    return Deploy(3, "", "", "", "", {}, "", None, None, None, "", slurm=slurm, result=result)


def test_more_memory_than_a_node_reports_is_refused_when_first_declared(site):
    cluster = site.load("groups: {compute: {memory: 64000}}")
    plan = plan_of(cluster, memory=63622)
    refusals.review(plan, Records())
    (refusal,) = plan.refusals
    assert refusal.message.startswith(
        "n[01-04]: the file declares 64000 MiB of memory, but the node reports 63622"
    )


def test_a_node_that_has_lost_memory_does_not_hold_up_the_others(site):
    cluster = site.load("groups: {compute: {memory: 64000}}")
    plan = plan_of(cluster, memory=32000)
    refusals.review(
        plan, Records(nodes={name: refusals.node_record(node) for name, node in cluster.nodes.items()})
    )
    assert (plan.refusals, len(plan.warnings)) == ([], 1)


def test_cutting_a_node_from_a_range_is_a_renumbering(site):
    before = Records(nodes={name: refusals.node_record(node) for name, node in site.load().nodes.items()})
    shifted = site.load(change=("n[01-04]", "n[01,03-04]"))
    assert "readdress n[03-04] (n03 from 10.10.17.3 to 10.10.17.2)" in str(
        refusals.renumbering(shifted, before)
    )
    split = site.load(
        change=("n[01-04]", "n01"), nodes="n[03-04]: {groups: [compute], addresses: {compute: 10.10.17.3}}"
    )
    assert refusals.renumbering(split, before) is None


@pytest.mark.parametrize(
    ("batch", "rest"), [("64", [["n02", "n03", "n04"]]), ("40%", [["n02", "n03"], ["n04"]])]
)
def test_waves(site, batch, rest):
    cluster = site.load(f"deploy: {{batch: {batch}}}")
    assert waves(cluster, list(cluster.nodes)) == [["head", "n01"], *rest]


# From the table of compatible releases in Slurm's upgrade guide.
@pytest.mark.parametrize(
    ("release", "furthest"),
    [("20.11", "22.05"), ("22.05", "23.11"), ("23.02", "24.11"), ("23.11", "25.05"), ("24.11", "26.05")],
)
def test_how_far_slurm_can_jump(release, furthest):
    assert str(Release.of(release).furthest_upgrade()) == furthest


@pytest.mark.parametrize(
    ("installed", "wanted", "said"),
    [
        ("24.11.5-4", "26.05", ""),
        ("24.11.5-4", "24.11.3", ""),
        ("22.05.8-4+deb12u3", "24.11", "deploy `slurm.version: 23.11` first"),
        ("25.05.1-1", "24.11", "can't be downgraded"),
    ],
)
def test_unsupported_jumps_are_refused(site, installed, wanted, said):
    plan = plan_of(site.load(f"slurm: {{version: '{wanted}'}}"), slurm=installed)
    found = "".join(map(str, slurm_version.refusals(plan, None)))
    assert said in found
    assert bool(found) == bool(said)


@pytest.mark.parametrize(
    ("last", "is_refused"), [(["24.11"], True), (["25.05", "failed"], True), (["25.05"], False)]
)
def test_compute_nodes_are_not_upgraded_ahead_of_the_controller(site, last, is_refused):
    roles = {"slurmd": [{"kind": "package", "subject": "slurmd=25.05.*"}]}
    plan = plan_of(site.load("slurm: {version: '25.05'}"), names=["n01"], roles=roles)
    assert bool(list(slurm_version.refusals(plan, record(*last)))) == is_refused


def test_no_rollback_across_a_conversion(site):
    plan = plan_of(site.load(), Request(rollback_to=record("24.05")))
    assert "has since converted its database" in str(next(slurm_version.refusals(plan, None)))
    assert not list(slurm_version.refusals(plan_of(site.load(), Request(rollback_to=record("24.11"))), None))
