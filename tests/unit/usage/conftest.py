import json
import os
import time

import pytest
from click.testing import CliRunner

from clustertool.cli.aprun import aprundat, aprunrpt
from clustertool.cli.usage import usage


@pytest.fixture(autouse=True)
def _pacific_time(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "PST8PDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


class Site:
    """Logs and records in the current folder."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"

    def run(self, command, *arguments, status=0):
        done = CliRunner().invoke(command, list(map(os.fspath, arguments)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    def convert(self, logs, year="2011", **side_logs):
        for name, text in (logs | side_logs).items():
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        named = [word for name in side_logs for word in (f"--{name}", name)]
        return self.run(aprundat, "-y", year, "--out", "out", *named, *logs)

    def lines(self, day):
        return (self.out / f"{day}_aprundat").read_text().splitlines()

    def report(self, *arguments):
        return self.run(aprunrpt, *arguments).stdout

    def usage(self, *arguments, records="out", status=0):
        return self.run(usage, "--records", records, *arguments, status=status).output

    def ask(self, columns, *arguments, records="out"):
        rows = json.loads(self.run(usage, "--records", records, *arguments, "--json").stdout)["rows"]
        return [tuple(row[name] for name in columns.split()) for row in rows]

    def files(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir()}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Site(tmp_path)
