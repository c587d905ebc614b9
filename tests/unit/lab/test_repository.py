import pytest

from clustertool.errors import UsageError
from clustertool.lab.recipe import load_recipe
from clustertool.lab.repository import Repository


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTERTOOL_CACHE", str(tmp_path / "cache"))
    return Repository(load_recipe("debian13"), tmp_path / "repository")


@pytest.mark.parametrize("name", ["--purge", "vim-", "?installed", "a b", "./local.deb", "", "vim\n"])
def test_a_name_that_apt_would_read_as_something_else_is_refused(repository, tmp_path, name):
    with pytest.raises(UsageError, match="not the name of a Debian package"):
        repository.update([name], tmp_path / "packages", print)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_site_package_is_named(repository, tmp_path):
    (tmp_path / "tool.deb").write_text("<html>Not found</html>")
    with pytest.raises(UsageError, match=r"tool\.deb: not a Debian package"):
        repository.update([], tmp_path, print)
