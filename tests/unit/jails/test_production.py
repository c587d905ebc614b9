"""Packages going into a stand-in for /opt/apps. They start as tars, which is what rpm2archive gives."""

import io
import os
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.errors import ClustertoolError
from clustertool.jails.payload import stage_archive
from clustertool.jails.production import Production, Published, open_production, published_in

FILE, FOLDER, LINK, HARD = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


def archive(entries):
    """Each entry is a path from /opt/apps, then its type, its text or target, and its mode."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for entry in entries:
            path, kind, text, mode = (*entry, *(FILE, "x", 0o755)[len(entry) - 1 :])
            member = tarfile.TarInfo(f".{path}" if path.startswith("/") else f"./opt/apps/{path}")
            member.type, member.mode, member.uid = kind, mode, 1234
            member.size, member.linkname = (len(text), "") if kind == FILE else (0, text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return io.BytesIO(data.getvalue())


def publish(top, name, *entries, jail="open", readers=None):
    with open_production(top) as production:
        payload = stage_archive(archive(entries), production.stage)
        production.check_room({name: payload}, jail)
        production.install([(Published(name, "1", "digest", jail, False, "me", 0, [], []), payload)], readers)


def remove(top, name):
    with open_production(top) as production:
        production.remove(production.packages[name])


def contents(top):
    paths = (str(path.relative_to(top)) for path in top.rglob("*"))
    return sorted(path for path in paths if ".clustertool" not in path)


@pytest.fixture
def top(tmp_path):
    return tmp_path / "apps"


def test_files_become_roots_and_nobody_else_can_write_them(top):
    publish(top, "a", ("a", FOLDER, "", 0o777), ("a/x", FILE, "x", 0o777), ("a/y", HARD, "./opt/apps/a/x"))
    assert {((top / path).stat().st_uid, (top / path).stat().st_mode & 0o7777) for path in contents(top)} == {
        (0, 0o755)
    }
    assert (top / "a/x").samefile(top / "a/y")


def test_a_restricted_package_leaves_the_folders_above_it_open(top):
    publish(top, "open", ("gcc/other",))
    publish(top, "a", ("gcc", FOLDER), ("gcc/a", FOLDER), ("gcc/a/x",), jail="itar", readers=3002)
    modes = {path: (top / path).stat().st_mode & 0o777 for path in contents(top)}
    assert modes == {"gcc": 0o755, "gcc/other": 0o755, "gcc/a": 0o750, "gcc/a/x": 0o750}
    assert (top / "gcc/a/x").stat().st_gid == 3002


def test_a_release_replaces_the_one_before_and_an_open_file_is_undisturbed(top):
    publish(top, "a", ("a/x", FILE, "old"), ("a/gone",), ("a/becomes-folder",), ("a/d", FOLDER), ("a/d/f",))
    with (top / "a/x").open() as running:
        publish(top, "a", ("a/x", FILE, "new"), ("a/becomes-folder/f",), ("a/d",))
        assert (running.read(), (top / "a/x").read_text()) == ("old", "new")
    assert contents(top) == ["a", "a/becomes-folder", "a/becomes-folder/f", "a/d", "a/x"]


def test_a_file_replaces_no_folder_that_holds_something_else(top):
    publish(top, "a", ("a/d", FOLDER), ("a/d/e/f",), ("a/x",))
    (top / "a/d/e/licence").write_text("put here by root")
    before = contents(top)
    with pytest.raises(ClustertoolError, match="a/d is there already"):
        publish(top, "a", ("a/d",))
    assert contents(top) == before
    (top / "a/d/e/licence").unlink()
    publish(top, "a", ("a/d/e",))
    assert (top / "a/d/e").is_file()


def test_a_restricted_modules_folder_stays_its_jails_while_a_version_is_left(top):
    def module(version, **rules):
        publish(top, f"a-{version}", ("modulefiles/a", FOLDER), (f"modulefiles/a/{version}.lua",), **rules)

    module(1, jail="itar", readers=3002)
    module(2, jail="itar", readers=3002)
    remove(top, "a-1")
    # Otherwise it would be published where nobody else can read it.
    with pytest.raises(ClustertoolError, match="belongs to the jail itar"):
        module(3)


def test_a_job_with_a_packages_folder_on_its_path_uses_it(top):
    publish(top, "a", ("a/1/bin/x",), ("modulefiles", FOLDER), ("modulefiles/a.lua",), ("README",))
    (package,) = published_in(top)
    expected = ["README", "a/1/bin", "a/1/bin/x", "modulefiles/a.lua"]
    assert sorted(package.signs_of_use()) == [f"/opt/apps/{path}" for path in expected]


def test_removal_takes_only_the_packages_own(top):
    publish(top, "a", ("a", FOLDER), ("a/x",), ("modulefiles/a/1.lua",))
    publish(top, "a-old", ("a-old/x",))
    (top / "a/licence").write_text("put here by root")
    remove(top, "a")
    assert contents(top) == ["a", "a-old", "a-old/x", "a/licence", "modulefiles"]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([("/etc/x",)], "outside"),
        ([("/opt/apps-old/x",)], "outside"),
        ([("../x",)], "not a plain path"),
        ([(".clustertool/a.json",)], "reserved"),
        ([("b/x", FILE, "x", 0o2755)], "setuid or setgid"),
        ([("b/x", tarfile.CHRTYPE)], "no file, folder or link"),
        ([("b/x", HARD, "./opt/apps/a/x")], "hard link"),
        ([("b/l", LINK, "../../outside"), ("b/l/x",)], "file or link of b"),
        ([("a/link/x",)], "file or link of a"),
        ([("by-hand/x",)], "not a folder"),
        ([("by-hand",)], "not published from a jail"),
        ([("a/x",)], "belongs to a"),
        ([("theirs/x",)], "belongs to the jail itar"),
    ],
)
def test_a_refused_package_changes_nothing(top, entries, cause):
    (top.parent / "outside").mkdir()
    publish(top, "a", ("a/x",), ("a/link", LINK, "../../outside"))
    publish(top, "theirs", ("theirs", FOLDER), jail="itar")
    (top / "by-hand").symlink_to("../outside")
    before = contents(top.parent)
    with pytest.raises(ClustertoolError, match=cause):
        publish(top, "b", ("b/fine",), *entries)
    assert contents(top.parent) == before
    assert [each.package for each in published_in(top)] == ["a", "theirs"]


def test_an_interrupted_publish_is_marked_and_can_be_repeated(top, monkeypatch):
    publish(top, "a", ("a/old",))
    move = Production._move

    def move_once(*arguments):
        move(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Production, "_move", move_once)
        publish(top, "a", ("a/one",), ("a/two",))
    assert published_in(top)[0].digest == ""
    publish(top, "a", ("a/two",))
    assert contents(top) == ["a", "a/two"]


PATHS = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)
ENTRIES = st.tuples(PATHS, st.sampled_from([FILE, FOLDER, LINK]), st.sampled_from(["..", "../outside", "a"]))


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("pq"), st.lists(ENTRIES, max_size=3)), max_size=3))
def test_whatever_is_published_stays_inside_and_can_be_removed(tmp_path_factory, packages):
    top = tmp_path_factory.mktemp("node") / "apps"
    top.mkdir()
    (top.parent / "outside").mkdir()
    for name, entries in packages:
        try:
            publish(top, name, *entries)
        except ClustertoolError:
            continue
        assert all(os.path.lexists(top / path) for path, _, _ in entries)
    for each in published_in(top):
        remove(top, each.package)
    assert contents(top.parent) == ["apps", "outside"]
