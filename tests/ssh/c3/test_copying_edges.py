"""Each case runs on a node with Python (`:0`) and, where rsync stands in, on one without (`bare:`)."""

import os

import pytest

both_kinds = pytest.mark.parametrize(("cluster", "node"), [("main", "n001"), ("bare", "n005")])


@both_kinds
def test_cget_fails_on_matches_that_share_a_name(c3, cluster, node):
    c3.fleet.inside(node, "cd /srv; mkdir a b; echo a >a/log; echo b >b/log")
    assert "also named log" in c3("cget", f"{cluster}:0", "/srv/*/log", status=2).err
    assert (c3.folder / f"log_{cluster}_{node}").read_text() == "a\n"


@both_kinds
def test_cget_saves_folders_wildcards_and_links_under_their_own_names(c3, cluster, node):
    c3.fleet.inside(
        node,
        "cd /srv; mkdir d; echo in >d/f; echo a >a.log; echo b >'b[1].log'; echo no >b1.log.old; "
        "ln -s /srv/a.log link; ln -s d door",
    )
    for source in ("d", "*.log", "link", "door"):
        c3("cget", f"{cluster}:0", f"/srv/{source}", "out")
    out, end = c3.folder / "out", f"_{cluster}_{node}"
    found = {str(path.relative_to(out)): path.read_text() for path in out.rglob("*") if path.is_file()}
    assert found == {
        f"d{end}/f": "in\n",
        f"door{end}/f": "in\n",
        f"a.log{end}": "a\n",
        f"b[1].log{end}": "b\n",
        f"link{end}": "a\n",
    }
    assert "does not exist" in c3("cget", f"{cluster}:0", "/srv/*.none", status=2).out


@both_kinds
def test_cget_carries_on_past_what_it_cannot_read(c3, cluster, node):
    c3.fleet.inside(node, "mkdir /srv/d; cd /srv/d; mkdir a m z; touch a/f m/f z/f; chmod 700 m")
    assert "Permission denied" in c3("cget", f"alice@{cluster}:0", "/srv/d", status=2).err
    assert sorted(path.parent.name for path in c3.folder.glob("d_*/*/f")) == ["a", "z"]
    done = c3("cget", f"alice@{cluster}:0", "/srv/d/m/f", status=2)
    assert ("Permission denied" in done.err, done.out) == (True, "")


@both_kinds
def test_delete_replaces_a_full_folder_by_a_file(c3, cluster, node):
    (c3.folder / "top").mkdir()
    (c3.folder / "top/x").write_text("file")
    c3.fleet.inside(node, "mkdir -p /srv/top/x/y")
    c3("cpush", f"{cluster}:0", "top", "/srv", status=23)
    c3("cpush", "-d", f"{cluster}:0", "top", "/srv")
    assert (c3.srv(node) / "top/x").read_text() == "file"


@both_kinds
@pytest.mark.parametrize("target", ["../..", "~/../..", "/srv/root"])
def test_delete_refuses_the_root_by_any_name(c3, cluster, node, target):
    # Without privileges and with everything excluded, so that a broken guard does no harm.
    (c3.folder / "empty").mkdir()
    (c3.srv(node) / "root").symlink_to("/")
    assert "refusing" in c3("cpush", "-d", "-x", "*", f"alice@{cluster}:0", "empty/", target, status=23).err


@both_kinds
def test_with_sudo_a_tilde_is_roots_home(c3, cluster, node):
    c3("cpush", "--sudo", f"admin@{cluster}:0", "c3.conf", "~/pushed")
    assert (c3.fleet.root(node) / "root/pushed").exists()
    c3("cget", "--sudo", f"admin@{cluster}:0", "~/pushed")
    assert (c3.folder / f"pushed_{cluster}_{node}").exists()


def test_delete_spares_what_a_pattern_was_meant_to_protect(c3):
    (c3.folder / "empty").mkdir()
    (c3.srv("n001") / "1a").touch()
    for pattern in ("[[:digit:]]*", "1***", r"\1*", "[]1]a", "[!]]a", "- 1a"):
        assert "cannot read" in c3("cpush", "-d", "-x", pattern, ":0", "empty/", "/srv", status=1).err
    for pattern in ("[0-9]*", "**/1a"):
        c3("cpush", "-d", "-x", pattern, ":0", "empty/", "/srv")
    assert os.listdir(c3.srv("n001")) == ["1a"]
