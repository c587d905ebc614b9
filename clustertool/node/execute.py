"""Runs one of Ansible's commands to its end, even if the deploy that asked for it is killed."""

from __future__ import annotations

import subprocess

from clustertool.node import journal


def execute(command: str, stdin: bytes, changes: bool) -> tuple[int, str, str]:
    with journal.Lock(create=changes):
        done = subprocess.run(command, shell=True, input=stdin, capture_output=True, start_new_session=True)
    # Latin-1 carries any bytes through JSON.
    return done.returncode, done.stdout.decode("latin-1"), done.stderr.decode("latin-1")
