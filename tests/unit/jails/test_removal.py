import subprocess
import sys

REMOVE = "import pathlib, sys, clustertool.jails.paths as p; p.remove_tree(pathlib.Path(sys.argv[1]))"


def test_nothing_is_deleted_across_a_bind_mount(tmp_path):
    for folder in ("home/kept", "a tree/home", "a tre/x"):
        (tmp_path / folder).mkdir(parents=True)
    script = 'mount --bind "$0/home" "$0/a tree/home"; "$@" "$0/a tre" && "$@" "$0/a tree"'
    command = ["unshare", "--mount", "sh", "-ec", script, tmp_path, sys.executable, "-c", REMOVE]
    assert "a tree/home is mounted" in subprocess.run(command, capture_output=True, text=True).stderr
    assert (tmp_path / "home/kept").exists() and not (tmp_path / "a tre").exists()
