import pytest

from clustertool.model.load import load_cluster
from clustertool.render.views.logins import LoginsView
from clustertool.resources import INVENTORIES

LOGIN = "login1: {groups: [eslogin], addresses: {login: 10.10.1.11}}"


def settings(site, logins, rest=""):
    return LoginsView(site.load(f"logins: {logins}\n{rest}", LOGIN)).settings("b")


def test_a_broker_needs_nothing_but_a_name(site):
    found = settings(site, "{brokers: {b: }}")
    assert (found["port"], found["audience"], found["image"], found["limit"]) == (2222, None, "default", {})
    assert set(found["timeouts"].values()) == {None}


@pytest.mark.parametrize(
    ("written", "amounts"),
    [
        ("{cpu: 300m, memory: 250Mi}", {"cpu": 300, "memory": 250}),
        ("{cpu: 0.29, memory: 1.5Gi}", {"cpu": 290, "memory": 1536}),
        ("{cpu: 4, memory: 8G}", {"cpu": 4000, "memory": 8192}),
    ],
)
def test_as_much_is_requested_as_the_limit(site, written, amounts):
    rest = "classes: {default: {resources: r}}, brokers: {b: {}}"
    found = settings(site, f"{{resources: {{r: {{limit: {written}}}}}, {rest}}}")
    assert found["limit"] == found["request"] == amounts


def test_timeouts_take_units(site):
    found = settings(
        site, "{classes: {default: {timeouts: {soft: 90, hard: 2d, warning: 5m}}}, brokers: {b: }}"
    )
    assert found["timeouts"] == {"soft": 90, "hard": 172_800, "warning": 300}


def test_instances_get_their_nodes_storage_and_never_write_to_what_is_read_only(site):
    storage = (
        "storage: {/work: {server: head}, /far: {server: head, groups: [compute]},"
        " /opt/apps: {server: head, read_only: true, writers: [eslogin]}}"
    )
    volumes = {
        each["path"]: each["read_only"] for each in settings(site, "{brokers: {b: }}", storage)["volumes"]
    }
    assert (volumes["/work"], volumes["/opt/apps"], "/far" in volumes) == (False, True, False)


@pytest.mark.parametrize(
    ("logins", "message"),
    [
        ("{brokers: {b: {clas: x}}}", "did you mean class?"),
        ("{brokers: {b: {class: x}}}", "there is no class 'x'"),
        ("{brokers: {B_1: {}}}", "not a valid name here"),
        ("{brokers: {b: {node: n01}}}", "needs a login node"),
        ("{brokers: {b: {node: login2}}}", "did you mean login1?"),
        ("{brokers: {b: {port: 22}}}", "belongs to the node's own sshd"),
        ("{brokers: {a: {}, b: {}}}", "port 2222 of login1 belongs to the broker a"),
        ("{brokers: {b: {audience: }}}", "has nobody in it"),
        ("{brokers: {b: {audience: {groups: []}}}}", "has nobody in it"),
        ("{brokers: {b: {settings: {chrootDirectory: none}}}}", "can't be changed"),
        ("{classes: {c: {image: x}}}", "there is no image 'x'"),
        ("{classes: {c: {resources: x}}}", "there is no resource specification 'x'"),
        ("{classes: {c: {volumes: x}}}", "there is no volume 'x'"),
        ("{classes: {c: {storage: /x}}}", "there is no file system '/x'"),
        ("{classes: {c: {timeouts: {warning: 60}}}}", "needs a longer `hard`"),
        ("{classes: {c: {timeouts: {hard: 1m, warning: 60}}}}", "needs a longer `hard`"),
        ("{classes: {c: {timeouts: {hard: 1:00:00, warning: 60}}}}", "not a length of time"),
        ("{classes: {c: {timeouts: {soft: 0}}}}", "not a length of time"),
        ("{volumes: {a: /x, b: /x}, classes: {c: {volumes: [a, b]}}}", "a and b are both at /x"),
        ("{volumes: {a: {path: /x, source: /etc}}}", "/etc/munge/munge.key"),
        ("{volumes: {a: {path: /etc/passwd, source: /x}}}", "of its own"),
        ("{resources: {r: {limit: {cpu: 1}, request: {cpu: 2}}}}", "more than its limit"),
        ("{resources: {r: {limit: {cpu: 0}}}}", "not a number of CPUs"),
        ("{resources: {r: {limit: {memory: 4}}}}", "4 MiB is too little"),
    ],
)
def test_mistakes_are_named_with_their_line(site, logins, message):
    error = site.error(f"logins: {logins}", LOGIN)
    assert error.startswith("cluster.yml:11:") and message in error


def test_a_cluster_without_a_login_node_can_have_no_broker(site):
    assert "needs a login node" in site.error("logins: {brokers: {b: {}}}")


def test_the_example_is_the_lab_with_more():
    lab, example = (load_cluster(INVENTORIES / name / "cluster.yml") for name in ("lab", "logins"))
    assert lab.nodes.keys() <= example.nodes.keys() and lab.users.items() <= example.users.items()
    assert (example.logins.brokers["main"].node, example.logins.brokers["main"].port) == ("login1", 2222)
