"""Installs what a role needs and the image lacks, as playbooks/tasks does when there is a controller."""

from __future__ import annotations

import os

from clustertool.node import commands, entries

_POLICY = "/usr/sbin/policy-rc.d"
_START_NO_DAEMON = entries.Entry("file", b"#!/bin/sh\nexit 101\n", 0o755, 0, 0)


def install(packages: list[str]) -> None:
    """A name that ends in `-` is removed."""
    wanted = [name for name in packages if not name.endswith("-")]
    unwanted = [name[:-1] for name in packages if name.endswith("-")]
    (_apt if os.path.exists("/usr/bin/apt-get") else _dnf)(wanted, unwanted)


def _apt(wanted: list[str], unwanted: list[str]) -> None:
    apt = [
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "--yes",
        "--quiet",
        "-oDPkg::Lock::Timeout=300",
    ]
    apt += ["-oDPkg::Options::=--force-confold", "--no-install-recommends", "--allow-downgrades"]
    if unwanted:
        commands.require([*apt, "remove", "--", *unwanted], f"could not remove {', '.join(unwanted)}")
    if wanted:
        before = entries.read(_POLICY)
        entries.replace({_POLICY: _START_NO_DAEMON})
        try:
            commands.run([*apt, "update"])  # One repository that is away need not matter.
            commands.require([*apt, "--no-remove", "install", "--", *wanted], _lacking(wanted))
        finally:
            entries.replace({_POLICY: before})


def _dnf(wanted: list[str], unwanted: list[str]) -> None:
    dnf = ["dnf", "--assumeyes", "--quiet", "--setopt=install_weak_deps=False"]
    if unwanted:
        commands.require([*dnf, "remove", *unwanted], f"could not remove {', '.join(unwanted)}")
    if wanted:
        commands.require([*dnf, "install", *(name.replace("=", "-") for name in wanted)], _lacking(wanted))


def _lacking(wanted: list[str]) -> str:
    return f"the image lacks {', '.join(wanted)}, and installing failed"
