"""The built-in checks that need no Slurm. Hosts share one kernel's clock, so their `date` is replaced."""

import pytest


@pytest.mark.parametrize(
    ("script", "outcome", "detail"),
    [
        ('exec /bin/date -d "+5 seconds" "$@"', "failed", "about 5 s ahead of n001"),
        ('exec /bin/date -d "-90 seconds" "$@"', "failed", "about 90 s behind n001"),
        # A right clock behind a slow link is not called wrong, nor a wrong one right if delay hides it.
        ('sleep 1.2; exec /bin/date "$@"', "not_tried", "too slow to tell"),
        ('sleep 1.2; exec /bin/date -d "-1.2 seconds" "$@"', "not_tried", "too slow to tell"),
    ],
)
def test_skew_is_told_from_delay(site, put_program, script, outcome, detail):
    put_program("n002", "date", script)
    found = site.outcomes("-k", "clock", status=1)
    assert found["clock", "n003"][0] == "passed"
    assert found["clock", "n002"][0] == outcome
    assert detail in found["clock", "n002"][1]


def test_clocks_that_agree_pass_though_this_machines_differs(site, fleet, put_program):
    for name in fleet.names:
        put_program(name, "date", 'exec /bin/date -d "+1 hour" "$@"')
    assert site.outcomes("-k", "clock")["clock", "n002"][0] == "passed"


def test_routes_are_tried_from_the_login_node(site):
    groups = {"n001": "eslogin", "n002": "sdb", "n003": "compute"}
    site.describe(roles=(), nodes={name: {"groups": [group]} for name, group in groups.items()})
    no_slurm = "to n002 port 6817: connection refused\nto n003 port 6818: connection refused"
    assert site.outcomes("-k", "routes", status=1) == {("routes", "n001"): ("failed", no_slurm)}
    site.fleet.inside(
        "n001", "mkdir -p /etc/slurm; printf 'SlurmdPort=22\\nSlurmctldPort=22-23' >/etc/slurm/slurm.conf"
    )
    assert site.outcomes("-k", "routes") == {("routes", "n001"): ("passed", "to n[002-003]")}
    hosts = site.path("n001", "/etc/hosts")
    original = hosts.read_text()
    hosts.write_text(original.replace("n003", "other"))
    try:
        broken = site.outcomes("n001", "-k", "routes", status=1)
        assert site.outcomes("n002", "-k", "routes") == {("routes", "n001"): ("passed", "to n002")}
    finally:
        hosts.write_text(original)
    assert broken == {("routes", "n001"): ("failed", "to n003 port 22: the name does not resolve")}
