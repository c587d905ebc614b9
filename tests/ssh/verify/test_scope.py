"""Who and what takes part, for files of different shapes."""

import pytest

from clustertool.model.load import load_cluster
from clustertool.verify.scope import Scope

FILE = """\
version: 1
name: test
target: hardware
networks: {net: {subnet: 10.200.0.0/16}}
nodes:
  head: {groups: [%s], addresses: {net: 10.200.0.2}}
  door[1-2]: {groups: [%s], addresses: {net: 10.200.0.3}}
  c[0001-1000]: {groups: [compute], addresses: {net: 10.200.1.1}}
users: {%s}
"""
PORT = ["job_ssh_admits_owner", "job_ssh_refuses_others"]


@pytest.fixture
def scope(tmp_path):
    def make(selection=None, door="eslogin", users="a: {uid: 2001}, b: {uid: 2002}"):
        (tmp_path / "cluster.yml").write_text(FILE % ("boot, sdb", door, users))
        return Scope(load_cluster(tmp_path / "cluster.yml"), selection)

    return make


@pytest.mark.parametrize(
    ("shape", "left_out", "owner"),
    [
        ({}, [], "a"),
        ({"door": "other"}, ["routes", "job", *PORT], "a"),
        ({"selection": "head"}, ["job", *PORT], "a"),
        ({"users": ""}, PORT, "root"),
        ({"users": "a: {uid: 2001, admin: true}, b: {uid: 2002}"}, PORT[1:], "b"),
        ({"users": "a: {uid: 2001, admin: true}, b: {uid: 2002, shell: /sbin/nologin}"}, PORT, "a"),
        ({"users": "a: {uid: 2001}, verify1: {uid: 2002}"}, [], "verify1"),
    ],
)
def test_only_checks_that_apply_are_run(scope, shape, left_out, owner):
    found = scope(**shape)
    assert (list(found.inapplicable), found.job_owner) == (left_out, owner)


def test_a_login_node_alone_is_tried_against_a_sample(scope):
    found = scope("door2")
    assert found.route_sources == ["door2"]
    assert found.route_targets == ["head", "c0001", "c0251", "c0501", "c0751"]
    assert found.routes_are_sampled
    assert found.logins[0] == "door2"


def test_a_compute_node_alone_is_tried_from_every_login_node(scope):
    found = scope("c0007")
    assert found.route_sources == ["door1", "door2"]
    assert found.route_targets == found.job_nodes == ["c0007"]
