import pytest

from clustertool.model.rehearsal import rehearse
from clustertool.render.views.storage import StorageView

LOGIN = "v1: {virtual_login: itar, host: head, addresses: {login: 10.10.1.21, compute: 10.10.16.21}}"
NODES = f"{LOGIN}\nlogin1: {{groups: [eslogin], addresses: {{login: 10.10.1.11}}}}"
REST = """\
user_groups: {itar: {gid: 3002}}
slurm: {partitions: {normal: {}, secure: {nodes: "n[01-02]"}}, accounts: {secret: {}}}
protected:
  itar: {mount: /itar, server: head, group: itar, partitions: secure, accounts: secret}
notify: {mail: {to: ops@example.org, relay: smtp.example.org}, webhook: "https://chat.example.org/hook"}
directory: {servers: "ldaps://ldap.example.org", base: "dc=example"}
"""


def test_only_virtual_logins_mount_it_and_only_they_and_the_partition_may(site):
    cluster = site.load(REST, NODES)
    storage = StorageView(cluster)
    assert [name for name, node in cluster.nodes.items() if storage.mounts(node.mounter)] == ["v1"]
    (export,) = storage.exports("head")
    assert export.clients == {"writes": ["10.10.16.21", "10.10.17.1", "10.10.17.2"]}


def test_a_guest_is_installed_from_the_image_of_login_nodes(site):
    guest = site.load(REST, NODES).nodes["v1"]
    assert (guest.boot, guest.image, guest.boot_network) == ("disk", "eslogin", "compute")
    assert guest.mac
    assert guest.interfaces["eno2"].network == "login"


def test_the_lab_names_nothing_outside(site):
    lab = rehearse(site.load(REST, NODES))
    assert (lab.notify.mail.relay, lab.notify.webhook) == ("127.0.0.1", "http://127.0.0.1:8025/")
    assert lab.ldap.servers == ("ldap://head:3389",)
    assert any("ldaps://ldap.example.org" in note for note in lab.unrehearsed)
    assert rehearse(lab).unrehearsed == lab.unrehearsed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("server: head", "server: login1", "15: users log in to login1"),
        ("server: head", "server: haed", "15: there is no node 'haed'"),
        ("mount: /itar", "mount: /etc/itar", "15: /etc/itar belongs to each node's own system"),
        ("partitions: secure", "partitions: secur", "15: there is no partition 'secur'"),
        (", accounts: secret", "", "15: a job needs both a partition and an account"),
        ("notify:", "x-notify:", "14: nobody would hear"),
        ("notify:", "storage: {/itar: {server: head}}\nnotify:", "15: /itar overlaps /itar"),
        ("protected:", "storage: {/a: {server: head, path: /itar/a}}\nprotected:", "16: /itar overlaps /a"),
        (
            "notify:",
            "logins: {brokers: {main: {node: v1}}}\nnotify:",
            "16: a broker on v1 would let users in",
        ),
        ("notify:", "audit: {host: n01}\nnotify:", "16: users log in to n01"),
        ("virtual_login: itar", "virtual_login: itra", "10: there is no protected file system 'itra'"),
        ("v1: {", "v1: {groups: [compute], ", "10: a virtual login can't be in compute"),
        ("v1: {", "v1: {boot: ram, ", "10: v1 has no disk"),
        ("[eslogin]", "[eslogin, virtual_login_itar]", "11: virtual_login_itar can't be listed as a group"),
        ("notify:", "storage: {/var/tmp: {server: head}}\nnotify:", "15: the epilog would delete"),
        ("host: head", "host: login1", "10: login1 is not on compute"),
        ('"dc=example"', '"dc=example", settings: {ldap_tls_reqcert: never}', "17: ldap_tls_reqcert can't"),
        ("ldaps://ldap", "https://ldap", "17: directory.servers:"),
    ],
)
def test_faults(site, old, new, message):
    assert f"cluster.yml:{message}" in site.error(REST.replace(old, new), NODES.replace(old, new))


def test_no_job_mounts_it_on_an_ordinary_login_node(site):
    both = "both: {groups: [eslogin, compute], addresses: {compute: 10.10.16.22}}"
    assert "both is a login node too" in site.error(REST.replace('"n[01-02]"', "both"), f"{NODES}\n{both}")
