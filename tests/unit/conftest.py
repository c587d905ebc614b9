import textwrap
from pathlib import Path

import pytest

from clustertool.model.load import load_cluster
from clustertool.model.problems import BadFileError

BASE = """\
version: 1
name: demo
target: hardware
networks:
  login: {subnet: 10.10.1.0/24}
  compute: {subnet: 10.10.16.0/20}
nodes:
  head: {groups: [boot, sdb], addresses: {login: 10.10.1.2, compute: 10.10.16.2}}
  n[01-04]: {groups: [compute], addresses: {compute: 10.10.17.1}}
"""


class Site:
    """A cluster in the current directory. Further nodes start on line 10, and `rest` follows them."""

    def write(self, rest="", nodes="", change=("", ""), files=None):
        entries = textwrap.indent(textwrap.dedent(nodes), "  ") + "\n" if nodes else ""
        Path("cluster.yml").write_text(BASE.replace(*change) + entries + textwrap.dedent(rest))
        for name, content in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Path("cluster.yml")

    def load(self, *args, **kwargs):
        return load_cluster(self.write(*args, **kwargs))

    def errors(self, *args, **kwargs):
        with pytest.raises(BadFileError) as caught:
            self.load(*args, **kwargs)
        return [str(problem) for problem in caught.value.problems]

    def error(self, *args, **kwargs):
        (only,) = self.errors(*args, **kwargs)
        return only


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLUSTERTOOL_FILE", raising=False)
    return Site()
