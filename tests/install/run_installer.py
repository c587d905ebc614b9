"""Runs the installer in the tools' tree, on a machine that seems to have only the test's loop devices."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from clustertool.node import commands
from clustertool.node.failure import Failure
from clustertool.node.install import choice, installer

job = json.loads(sys.argv[1])
real_output, real_run = subprocess.check_output, commands.run


def only_our_disks(argv):
    rows = json.loads(real_output([*argv, *job["devices"]]))["blockdevices"]
    return json.dumps({"blockdevices": [row | {"type": "disk"} for row in rows]}).encode()


def run_unless_cut(argv, *args, **kwargs):
    if job["cut_before"] and job["cut_before"] in " ".join(argv):
        os.kill(os.getpid(), signal.SIGKILL)
    return real_run(argv, *args, **kwargs)


def configure(root):
    Path(root, "etc/secret").touch(0o600)
    Path(root, "var/configured").touch()


subprocess.check_output, commands.run = only_our_disks, run_unless_cut
choice.QUIET_SECONDS = choice.FIRST_DISK_SECONDS = 0
os.umask(0o077)
try:
    outcome = installer.run(
        job["settings"],
        job["armed"],
        "0123456789ab",
        "/image",
        configure,
        lambda name, path: Path(path).write_text(name),
        lambda text: None,
    )
except Failure as failure:
    print(json.dumps({"error": str(failure)}))
else:
    print(json.dumps(outcome._asdict()))
