import os
import stat

import pytest

ROLE = """
files:
  /etc/site/app.conf: {template: app.j2, mode: "0644", run: echo ran >>/etc/site/log}
  /etc/site/data: {directory: true, mode: "0750", owner: alice}
  /etc/site/current: {link: app.conf}
  /etc/site/old: {absent: true}
  /etc/site/shared: {content: ours, block: bottom}
  "/etc/site/each/{{ item }}": {each: "['a', 'b', 'c']", when: "item != 'b'", content: "{{ item }}"}
"""


def items(report):
    return {
        (change["nodes"], item["subject"]): item for change in report["changes"] for item in change["items"]
    }


def snapshot(site):
    roots = [
        site.path(name, folder)
        for name in site.fleet.names
        for folder in ("/etc/site", "/var/lib/clustertool")
    ]
    return {path: path.lstat().st_ctime_ns for root in (*roots, site.directory) for path in root.rglob("*")}


def test_every_kind_of_file_is_made_and_then_left_alone(site):
    site.role(ROLE, app="name {{ node.name }}\n")
    site.path("n002", "/etc/site/old").write_text("stale")
    site.path("n002", "/etc/site/shared").write_text("theirs")
    site.deploy()

    assert site.read_all("/etc/site/app.conf") == [f"name {name}\n" for name in site.fleet.names]
    folder = site.path("n002", "/etc/site")
    assert (stat.S_IMODE((folder / "data").stat().st_mode), (folder / "data").stat().st_uid) == (0o750, 1501)
    assert os.readlink(folder / "current") == "app.conf"
    assert not (folder / "old").exists()
    assert (folder / "shared").read_text().splitlines()[::2] == ["theirs", "ours"]
    assert sorted(os.listdir(folder / "each")) == ["a", "c"]
    assert "Nothing to change" in site.deploy().stdout
    assert site.json("plan")["in_sync"] == "n[001-004]"
    assert site.read_all("/etc/site/log") == ["ran\n"] * 4


def test_plan_changes_nothing_on_nodes_or_in_the_folder(site):
    site.role(ROLE + "secrets: {token: {generate: password}}", app="{{ secret('token') }}")
    before = snapshot(site)
    site.run("plan", status=3)
    assert snapshot(site) == before


def test_plan_finds_each_hand_edit_and_deploy_mends_it(site):
    site.role(ROLE, app="one\ntwo\n")
    site.deploy()
    edited = site.path("n001", "/etc/site/app.conf")
    times = edited.stat()
    edited.write_text("one\ntwx\n")  # The same size and time as before.
    os.utime(edited, ns=(times.st_atime_ns, times.st_mtime_ns))
    site.path("n002", "/etc/site/app.conf").chmod(0o666)
    os.chown(site.path("n003", "/etc/site/app.conf"), 1501, 0)
    site.path("n004", "/etc/site/app.conf").unlink()

    found = items(site.json("plan", status=3))
    assert found["n001", "/etc/site/app.conf"]["lines"] == [" one", "-twx", "+two"]
    assert found["n002", "/etc/site/app.conf"]["summary"] == "mode 0666 -> 0644"
    assert found["n003", "/etc/site/app.conf"]["summary"] == "owner alice -> root"
    assert found["n004", "/etc/site/app.conf"]["summary"] == "create"
    site.deploy()
    site.run("plan")


def test_diffs_that_differ_only_by_the_nodes_own_name_fold(site):
    site.role(ROLE, app="name {{ node.name }}\nport 1\n")
    site.deploy()
    site.role(ROLE, app="name {{ node.name }}\nport 2\n")
    found = items(site.json("plan", status=3))
    assert found["n[001-004]", "/etc/site/app.conf"]["lines"] == [" name <node>", "-port 1", "+port 2"]


def test_a_selection_limits_nodes_and_roles(site):
    site.describe(roles=["site", "other"])
    site.role("files: {/etc/site/a: {content: a}}")
    site.role("files: {/etc/site/b: {content: b}}", name="other")
    site.deploy("n[002-003]", "--roles", "other")
    assert site.read_all("/etc/site/a") == [None] * 4
    assert site.read_all("/etc/site/b") == [None, "b", "b", None]
    site.deploy("--roles", "site")
    assert site.read_all("/etc/site/b") == [None, "b", "b", None]
    assert "did you mean other?" in site.run("plan", "--roles", "othr", status=2).stderr
    site.deploy("", status=2)
    site.deploy("--roles", "", status=2)


def test_what_leaves_the_file_leaves_the_nodes(site):
    site.path("n001", "/etc/site/theirs").write_text("before us")
    site.path("n001", "/etc/site/theirs").chmod(0o664)
    site.path("n001", "/etc/site/shared").write_text("line\n")
    site.role("""
        files:
          /etc/site/theirs: {content: first}
          /etc/site/shared: {content: ours, block: top}
          /etc/site/deep/er/ours: {content: x, run: echo ran >>/etc/site/log}
          /etc/site/kept: {content: x, keep: true}
          /etc/site/data: {directory: true}
    """)
    site.deploy()
    site.path("n001", "/etc/site/theirs").write_text("a hand edit, which is not the original")
    site.deploy()
    site.path("n001", "/etc/site/data/results").write_text("precious")
    site.describe(roles=[])
    site.deploy()

    assert site.read_all("/etc/site/theirs") == ["before us", None, None, None]
    assert stat.S_IMODE(site.path("n001", "/etc/site/theirs").stat().st_mode) == 0o664
    assert site.read_all("/etc/site/shared") == ["line\n", None, None, None]
    assert site.read_all("/etc/site/data/results")[0] == "precious"
    assert sorted(os.listdir(site.path("n002", "/etc/site"))) == ["kept", "log"]
    assert site.read_all("/etc/site/log") == ["ran\nran\n"] * 4
    site.run("plan")


def test_a_file_that_moves_to_another_role_stays(site):
    site.role("files: {/etc/site/a: {content: a}}")
    site.deploy()
    inode = site.path("n001", "/etc/site/a").stat().st_ino
    site.role("files: {/etc/site/a: {content: a}}", name="renamed")
    site.describe(roles=["renamed"])
    site.deploy()
    assert site.path("n001", "/etc/site/a").stat().st_ino == inode
    site.describe(roles=[])
    site.deploy()
    assert site.read_all("/etc/site/a") == [None] * 4


def test_a_whole_file_can_become_a_block_in_the_original(site):
    site.path("n001", "/etc/site/a").write_text("original\n")
    site.role("files: {/etc/site/a: {content: whole}}")
    site.deploy()
    site.role("files: {/etc/site/a: {content: part, block: bottom}}")
    site.deploy()
    assert site.read_all("/etc/site/a")[0].splitlines()[::2] == ["original", "part"]
    site.describe(roles=[])
    site.deploy()
    assert site.read_all("/etc/site/a") == ["original\n", None, None, None]


def test_a_check_is_shown_and_fixed(site):
    site.role("""
        checks:
          the flag is up:
            command: test -e /etc/site/flag || { echo it is down; false; }
            fix: touch /etc/site/flag
    """)
    assert items(site.json("plan", status=3))["n[001-004]", "the flag is up"]["lines"] == ["it is down"]
    site.deploy()
    assert site.read_all("/etc/site/flag") == [""] * 4


def test_a_full_directory_is_never_deleted(site):
    site.path("n002", "/etc/site/old").mkdir()
    site.path("n002", "/etc/site/old/data").write_text("precious")
    site.role("files: {/etc/site/old: {absent: true}}")
    assert "a directory with something in it" in site.deploy(status=1).stdout
    assert site.read_all("/etc/site/old/data")[1] == "precious"


def test_without_a_terminal_or_yes_nothing_happens(site):
    site.role("files: {/etc/site/a: {content: a}}")
    assert "--yes" in site.run("deploy", stdin="y\n", status=2).stderr
    assert site.read_all("/etc/site/a") == [None] * 4
    assert site.json("history")["deploys"] == []


SHAPES = {
    "file": "{/etc/site/a: {content: x}}",
    "link": "{/etc/site/a: {link: theirs}}",
    "directory": "{/etc/site/a: {directory: true}, /etc/site/a/b: {content: x}}",
    "below": "{/etc/site/a/b: {content: x}}",
}


@pytest.mark.parametrize("other", ["directory", "below"])
def test_a_path_can_change_its_kind_and_nothing_is_written_through_our_link(site, other):
    site.path("n001", "/etc/site/theirs").mkdir(0o700)
    site.path("n001", "/etc/site/theirs/b").write_text("precious")
    for shape in ("link", other, "link", other, "file"):
        site.role(f"files: {SHAPES[shape]}")
        site.deploy("n001")
    assert site.read_all("/etc/site/a")[0] == "x"
    assert site.read_all("/etc/site/theirs/b")[0] == "precious"
    assert stat.S_IMODE(site.path("n001", "/etc/site/theirs").stat().st_mode) == 0o700


def test_a_file_that_was_already_right_is_still_the_sites_own(site):
    site.path("n001", "/etc/site/a").write_text("same")
    site.role("files: {/etc/site/a: {content: same}}")
    site.deploy("n001")
    site.path("n001", "/etc/site/a").unlink()
    site.deploy("n001")
    site.describe(roles=[])
    site.deploy("n001")
    assert site.read_all("/etc/site/a")[0] == "same"


def test_a_block_moves_when_its_place_is_changed(site):
    site.path("n001", "/etc/site/a").write_text("theirs\n")
    for position in ("bottom", "top"):
        site.role(f"files: {{/etc/site/a: {{content: ours, block: {position}}}}}")
        site.deploy("n001")
    assert site.read_all("/etc/site/a")[0].splitlines()[1::2] == ["ours", "theirs"]


def test_a_package_counts_under_any_name_that_apt_knows_it_by(site):
    architecture = os.popen("dpkg --print-architecture").read().strip()
    site.role(f"packages: [awk, 'libc6:{architecture}', 'bash=*', no-such-package]")
    assert list(items(site.json("plan", "n001", status=3))) == [("n001", "no-such-package")]
