"""Runs the installed C3 commands against an SshFleet."""

import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(sys.executable).parent


class C3:
    def __init__(self, fleet, folder):
        self.fleet = fleet
        self.folder = folder
        self.env = {**fleet.env, "C3_CONF": str(folder / "c3.conf")}

    def configure(self, text):
        (self.folder / "c3.conf").write_text(text)

    def srv(self, name):
        return self.fleet.root(name) / "srv"

    def start(self, name, *arguments, env=None, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [PROGRAMS / name, *arguments], cwd=self.folder, env=self.env | (env or {}), **streams | options
        )

    def __call__(self, name, *arguments, status=0, stdin=None, env=None):
        """The finished process, with .out and .err as text."""
        piped = {} if stdin is None else {"stdin": subprocess.PIPE}
        with self.start(name, *arguments, env=env, **piped) as process:
            try:
                output = process.communicate(stdin, timeout=90)
            finally:
                process.kill()
        process.out, process.err = (each.decode(errors="surrogateescape") for each in output)
        assert process.returncode == status, f"{process.returncode}\n{process.out[:2000]}{process.err}"
        return process
