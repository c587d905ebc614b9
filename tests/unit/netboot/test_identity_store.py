import random
import sqlite3
import stat
from dataclasses import replace
from types import SimpleNamespace

import pytest

from clustertool.deploy.identities import Identities
from clustertool.deploy.packing import Packer
from clustertool.node.boot import identities
from clustertool.node.failure import Failure
from clustertool.node.netboot.identity import Identity
from clustertool.render.state import Check, File, RoleState


def file(path, content):
    actions = (("restart", "munge"),)
    return File(path, "file", content, 0o600, "root", "root", "", actions, False, False, True, False, None)


class BootNode:
    def __init__(self, home):
        self.home = str(home)
        self.path = home / "identities.db"
        self.sent = []

    def __call__(self, function, **arguments):
        self.sent += arguments.get("objects", [])
        return getattr(identities, function)(**arguments, home=self.home)

    def compare(self, bundles, names=None):
        booted = [SimpleNamespace(name=name) for name in names or bundles]
        return Identities(SimpleNamespace(name="demo", booted=booted), bundles, self)

    def identity(self, name):
        return Identity(identities.answer(name, self.home))


@pytest.fixture
def boot(tmp_path):
    return BootNode(tmp_path / "boot")


def bundles_of(count, hosts=b"hosts", users=100):
    shared = RoleState("hosts", files=(file("/etc/hosts", hosts),))
    keys = tuple(file(f"/keys/{user}", b"key %d" % user) for user in range(users))
    return {
        f"n{node}": (shared, RoleState("trust", files=(file("/key", b"secret of n%d." % node), *keys)))
        for node in range(count)
    }


@pytest.mark.parametrize("seed", range(10))
def test_a_node_gets_back_exactly_its_bundle(boot, seed):
    dice = random.Random(seed)

    def text():
        return "".join(dice.choices(['"files": []', "\n", "\\", "é", "%s", "}", "x"], k=dice.randrange(4)))

    def role(number):
        files = (
            file(f"/{n}{text()}", dice.randbytes(dice.randrange(3)))
            for n in range(dice.choice([0, 1, 32, 70]))
        )
        return RoleState(
            f"r{number}",
            (text(),),
            tuple(files),
            (text(),),
            {text(): "running"},
            (Check(text(), text(), None),),
        )

    bundles = {name: tuple(map(role, range(dice.randrange(5)))) for name in ("a", "b")}
    boot.compare(bundles).publish()
    for name, bundle in bundles.items():
        identity = boot.identity(name)
        assert (identity.name, identity.roles) == (name, list(map(Packer().role, bundle)))
        assert identity.contents == {each.digest: each.content for role in bundle for each in role.files}
        with pytest.raises(ConnectionError):
            Identity(identity.data[: dice.randrange(len(identity.data))])


def test_what_nodes_share_is_kept_once_and_sent_once(boot):
    hosts = bytes(1 << 20)
    boot.compare(bundles_of(200, hosts, users=1000)).publish()
    assert boot.path.stat().st_size < 5 << 20
    assert stat.S_IMODE(boot.path.stat().st_mode) == 0o600
    assert b"secret of n7." in boot.identity("n7").data
    assert boot.identity("n7").data.count(b"secret of") == 1
    assert not boot.compare(bundles_of(200, hosts, users=1000)).changed

    boot.sent.clear()
    boot.compare(bundles_of(200, b"new", users=1000)).publish()
    assert sum(len(data) for *_, data in boot.sent) < 200 * 100
    assert boot.identity("n7").content_of("/etc/hosts") == b"new"


def test_a_deploy_to_some_nodes_keeps_the_rest_and_drops_those_that_left(boot):
    bundles = bundles_of(3)
    boot.compare(bundles).publish()
    before, serial = boot.identity("n0"), boot("serial")
    hosts, trust = bundles["n0"]
    boot.compare({"n0": (replace(hosts, packages=("vim",)), trust)}, ["n0", "n1"]).publish()

    assert boot.identity("n0").serial > serial == boot.identity("n1").serial
    assert boot.identity("n0").machine_id == before.machine_id != boot.identity("n1").machine_id
    assert identities.answer("n2", boot.home) is None
    assert b"secret of n1." in boot.path.read_bytes()
    assert b"secret of n2." not in boot.path.read_bytes()


def test_a_publication_with_a_hole_in_it_changes_nothing(boot):
    boot.compare(bundles_of(2)).publish()
    before = boot.identity("n0").data
    with pytest.raises(Failure, match="deploy again"):
        boot("publish", objects=[("a" * 32, "b" * 32, b"{}")], nodes={"n0": "a" * 32}, gone=["n1"])
    assert boot.identity("n0").data == before
    assert boot.identity("n1").name == "n1"


def test_looking_makes_no_store_and_a_later_or_damaged_one_is_refused(boot):
    assert list(boot.compare(bundles_of(1)).changed) == ["n0"]
    assert not boot.path.parent.exists()
    boot.compare(bundles_of(1)).publish()
    store = sqlite3.connect(boot.path)
    store.execute("PRAGMA user_version = 2")
    store.close()
    with pytest.raises(Failure, match="later clustertool"):
        boot("keys")
    boot.path.write_text("not a database, and long enough to be taken for one" * 9)
    with pytest.raises(Failure, match="move it away"):
        boot("keys")


def test_what_a_boot_says_of_a_failure_holds_no_secret(boot):
    role = RoleState("app", files=(file("/etc/app.conf", b'user=app\npassword="hunter2hunter2"\n'),))
    boot.compare({"n1": (role,)}).publish()
    said = boot.identity("n1").without_secrets("line 2: bad value hunter2hunter2 for app")
    assert said == "line 2: bad value <secret> for app"
