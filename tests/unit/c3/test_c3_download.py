"""cget against a node that sends whatever it likes."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from clustertool.c3.get import Download
from clustertool.node.trees import walk

FILE, FOLDER, LINK = stat.S_IFREG | 0o4644, stat.S_IFDIR | 0o755, stat.S_IFLNK | 0o777


def entry(name, mode, link=b""):
    return b"E%s\0%d\0%d\0%d\0%s" % (name, mode, 1, 0, link)


names = st.sampled_from(
    [b"", b"a", b"a/b", b"a/victim", b"..", b"../victim", b"a/../../victim", b"/a", b"a/", b"."]
)
messages = st.one_of(
    st.builds(
        entry,
        names,
        st.sampled_from([FILE, FOLDER, LINK]),
        st.sampled_from([b"..", b"../..", b"../../victim"]),
    ),
    st.sampled_from(
        [b"Tx", b"T../victim", b"Tvictim", b"Ddata", b"Zdata", b"Zdata", b"Xoops", b"Ejunk", b""]
    ),
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(messages, max_size=10))
@example([entry(b"a", LINK, b"../.."), entry(b"a/victim", FILE), b"Zdata"])
@example([entry(b"a", FOLDER), entry(b"a", LINK, b"../.."), entry(b"a/victim", FILE), b"Zdata"])
@example([entry(b"a", LINK, b"../.."), b"Tx", entry(b"", FOLDER), entry(b"a/victim", FILE), b"Zdata"])
@example([entry(b"a", LINK, b"../../victim"), entry(b"a", FILE), b"Zdata"])
def test_nothing_is_written_outside_the_nodes_own_name(sent):
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        (top / "out").mkdir()
        (top / "victim").write_text("safe")
        before = [(path.stat().st_mode, path.stat().st_mtime_ns) for path in (top, top / "victim")]
        with contextlib.closing(Download(str(top / "out"), "x", "_c_n")) as download:
            for message in [b"Tx", entry(b"", FOLDER), *sent]:
                download.take(message)
        assert [(path.stat().st_mode, path.stat().st_mtime_ns) for path in (top, top / "victim")] == before
        assert set(os.listdir(top / "out")) <= {"x_c_n"}
        assert not any(path.lstat().st_mode & stat.S_ISUID for path in top.rglob("*"))


def test_a_walk_reports_a_file_that_vanishes_and_goes_on(tmp_path):
    for name in "abc":
        (tmp_path / name).touch()
    errors = []
    walking = walk(bytes(tmp_path), b"", tmp_path.stat(), on_error=errors.append)
    _, (seen, _) = next(walking), next(walking)
    gone, kept = (path for path in tmp_path.iterdir() if bytes(path) != seen)
    gone.unlink()
    assert [path for path, _ in walking] == [bytes(kept)]
    assert [error.filename for error in errors] == [bytes(gone)]
