import shutil
import subprocess

import pytest

from tests.support.site import Site

ROLE = "files: {/etc/site/a: {template: a.j2}}"


def git(site, *arguments):
    identity = ["-c", "user.name=admin", "-c", "user.email=admin@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=site.directory, check=True, capture_output=True)


@pytest.fixture
def clones(site):
    site.role(ROLE, a="one")
    site.write(".gitignore", ".clustertool\n")
    git(site, "init")
    git(site, "add", ".")
    git(site, "commit", "-m", "Start")
    git(site, "clone", ".", "../other")
    site.deploy()
    return site, Site(site.fleet, site.directory.parent / "other")


def test_rollback_brings_back_roles_and_the_mac_table_but_not_secrets(site):
    site.describe(nodes={"n001": {"macs": "macs.csv"}})
    site.write("macs.csv", "name,mac\nn001,52:54:00:00:00:01\n")
    site.role(ROLE, a="first {{ node.mac or '-' }} {{ secret('token') }}")
    site.run("secret", "set", "token", stdin="old-token\n")
    site.deploy()
    site.write("macs.csv", "name,mac\nn001,52:54:00:00:00:02\n")
    site.role(ROLE.replace("}}", "}, /etc/site/b: {content: b}}"), a="second {{ secret('token') }}")
    site.run("secret", "set", "token", stdin="new-token\n")
    site.deploy()
    site.deploy()

    said = site.run("rollback", "--yes").stdout
    assert site.read_all("/etc/site/a")[:2] == ["first 52:54:00:00:00:01 new-token", "first - new-token"]
    assert site.read_all("/etc/site/b") == [None] * 4
    assert "+n001,52:54:00:00:00:02" in said
    deploys = site.json("history")["deploys"]
    assert [(each["number"], each["rollback_to"], each["result"]) for each in deploys] == [
        (1, None, "done"),
        (2, None, "done"),
        (3, 1, "done"),
    ]
    assert "rollback to 1" in site.run("history").stdout
    site.run("rollback", "2", "--yes")
    site.run("plan")
    assert "no deploy 9" in site.run("rollback", "9", "--yes", status=2).stderr


def test_a_clone_that_is_behind_is_stopped_until_it_pulls(clones):
    ahead, behind = clones
    ahead.role(ROLE, a="two")
    ahead.deploy()
    git(ahead, "commit", "-am", "Commit after deploying")

    refusal = behind.deploy(status=1).stderr
    assert "behind deploy 2" in refusal
    assert "roles/site/templates/a.j2" in refusal
    assert behind.read_all("/etc/site/a") == ["two"] * 4
    git(behind, "pull")
    behind.role(ROLE, a="three")
    behind.deploy()
    ahead.deploy(status=1)
    ahead.deploy("--overwrite")
    assert ahead.read_all("/etc/site/a") == ["two"] * 4


def test_a_clone_that_has_missed_a_rollback_does_not_undo_it(clones):
    first, second = clones
    first.role(ROLE, a="two")
    git(first, "commit", "-am", "Two")
    first.deploy()
    git(second, "pull")
    first.run("rollback", "--yes")
    second.deploy(status=1)
    assert first.read_all("/etc/site/a") == ["one"] * 4


def test_a_copy_without_git_may_deploy_from_the_same_inputs(clones, tmp_path):
    shutil.copytree(clones[1].directory, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    copy = Site(clones[0].fleet, tmp_path / "copy")
    copy.deploy()
    copy.role(ROLE, a="two")
    copy.deploy()
    assert copy.read_all("/etc/site/a") == ["two"] * 4


def test_a_live_node_is_not_readdressed_unless_told(site):
    site.role(ROLE, a="{{ node.address }}")
    site.deploy()
    site.describe(nodes={"n004": {"addresses": {"net": "10.200.1.99"}}})
    assert "n004 from 10.200.1.4 to 10.200.1.99" in site.deploy("n001", status=1).stderr
    assert site.read_all("/etc/site/a")[3] == "10.200.1.4"
    site.deploy("--readdress")
    assert site.read_all("/etc/site/a")[3] == "10.200.1.99"
    site.run("plan")


def test_a_machine_is_not_given_another_nodes_files(site, tmp_path):
    site.role(ROLE, a="{{ node.name }}")
    crossed = tmp_path / "ssh_config"
    crossed.write_text("Host n003\n  HostName 10.200.1.4\n" + site.fleet.ssh_config.read_text())
    site.env["CLUSTERTOOL_SSH_CONFIG"] = str(crossed)
    assert "the machine at n003's address is n004" in site.deploy(status=1).stderr
    assert site.read_all("/etc/site/a") == [None] * 4


def test_another_system_than_declared_is_refused(site):
    site.describe(nodes={"n002": {"os": "el9"}})
    site.role(ROLE, a="a")
    assert "but the file says el9" in site.deploy(status=1).stderr
    assert site.read_all("/etc/site/a") == [None] * 4


def test_a_rollback_that_failed_is_tried_again_to_the_same_place(site):
    role = "files: {{/etc/site/a: {{content: {}, run: test ! -e /etc/site/broken}}}}"
    for content in ("good", "bad"):
        site.role(role.format(content))
        site.deploy()
    site.path("n001", "/etc/site/broken").touch()
    site.run("rollback", "--yes", status=1)
    site.path("n001", "/etc/site/broken").unlink()
    site.run("rollback", "--yes")
    assert site.read_all("/etc/site/a") == ["good"] * 4


def test_a_clone_with_an_old_vault_cannot_roll_back(clones):
    first, second = clones
    first.role(ROLE, a="{{ secret('token') }}")
    first.run("secret", "set", "token", stdin="old-token")
    first.deploy()
    shutil.copy(first.directory / "secrets.vault", second.directory)
    first.run("secret", "set", "token", stdin="new-token")
    first.deploy()
    assert "secrets.vault" in second.run("rollback", "2", "--yes", status=1).stderr
    assert first.read_all("/etc/site/a") == ["new-token"] * 4


def test_ansible_variables_count_towards_being_behind(clones):
    first, second = clones
    first.write("group_vars/all.yml", "word: new")
    first.deploy()
    assert "group_vars/all.yml" in second.deploy(status=1).stderr


def test_a_clone_that_lacks_a_recipe_is_behind(clones):
    ahead, behind = clones
    ahead.write("images/compute/setup.sh", "true\n")
    ahead.deploy()
    assert "images/compute/setup.sh" in behind.deploy(status=1).stderr
