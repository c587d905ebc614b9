import pytest

from clustertool.model.rehearsal import rehearse
from clustertool.render.views.logins import LoginsView

LOGINS = "login[1-3]: {groups: [eslogin], addresses: {login: 10.10.1.11}}"
BROKER = "b: {backend: kubernetes}"


def test_every_login_node_has_a_replica_unless_hosts_are_named(site):
    for kubernetes, hosts in (("{}", 3), ("{hosts: [login1, login2]}", 2)):
        view = LoginsView(site.load(f"logins: {{kubernetes: {kubernetes}, brokers: {{{BROKER}}}}}", LOGINS))
        assert view.settings("b")["backend_settings"]["replicas"] == len(view.nodes) == hosts
        assert view.units("login1") == []


def test_the_lab_rehearses_hardware_with_podman_and_says_so(site):
    rest = "volumes: {v: {path: /v, kubernetes: {emptyDir: {}}}}, classes: {default: {volumes: v}}"
    cluster = site.load(
        f"logins: {{{rest}, brokers: {{{BROKER}}}}}", LOGINS, ("target: lab", "target: hardware")
    )
    lab = rehearse(rehearse(cluster))
    assert LoginsView(lab).units("login1") == ["clustertool-broker-b"]
    assert "/v" not in [each["path"] for each in LoginsView(lab).settings("b")["volumes"]]
    assert "Kubernetes (podman stands in): b" in lab.unrehearsed


@pytest.mark.parametrize(
    ("logins", "message"),
    [
        ("{kubernetes: {hosts: [login4]}}", "there is no node 'login4'"),
        ("{kubernetes: {hosts: [n01]}}", "n01 can't host instances"),
        ("{kubernetes: {kubeconfig: admin.conf}}", "give an absolute path, or `vault`"),
        (f"{{kubernetes: {{hosts: login2}}, brokers: {{{BROKER}}}}}", "login1, the broker's node, is not in"),
        ("{brokers: {b: {backend: kubernetes, replicas: 4}}}", "and there are 3"),
        ("{brokers: {b: {backend: kubernetes, port: 22222}}}", "are kept for pods"),
        ("{brokers: {b: {replicas: 2}}}", "only a broker with `backend: kubernetes`"),
        (f"{{brokers: {{a: {{node: login3}}, {BROKER}}}}}", "port 2222 of login3 belongs to the broker a"),
        ("{volumes: {v: /etc/kubernetes}}", "would put the node's /etc/kubernetes in instances"),
    ],
)
def test_mistakes_are_named_with_their_line(site, logins, message):
    error = site.error(f"logins: {logins}", LOGINS)
    assert error.startswith("cluster.yml:11:") and message in error
