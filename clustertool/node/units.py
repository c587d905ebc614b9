"""systemd units."""

from __future__ import annotations

import os

from clustertool.node import commands
from clustertool.node.failure import Failure

# Units in these states need no enabling, and can't be disabled.
_FIXED = ("static", "indirect", "generated", "alias", "transient")


class Unit:
    def __init__(self, properties: dict[str, str]) -> None:
        self.file_state = properties.get("UnitFileState", "")
        self.active = properties["ActiveState"] in ("active", "reloading")
        self.stopped = properties["ActiveState"] in ("inactive", "failed")
        self.enabled = self.file_state == "enabled"

    def steps_to(self, wanted: str) -> list[str]:
        """The systemctl verbs that lead to `running`, `enabled` or `stopped`."""
        if wanted == "stopped":
            return ["stop"] * (not self.stopped) + ["disable"] * self.enabled
        return (
            ["unmask"] * self.file_state.startswith("masked")
            + ["enable"] * (not self.enabled and self.file_state not in _FIXED)
            + ["start"] * (wanted == "running" and not self.active)
        )

    def steps_back(self, was_active: bool, was_enabled: bool) -> list[str]:
        """Undoes our starting and enabling. What we stopped stays stopped."""
        return (
            [] if was_active else ["stop"] * (not self.stopped) + ["disable"] * (self.enabled > was_enabled)
        )


def systemd_runs() -> bool:
    return os.path.isdir("/run/systemd/system")


def inspect(names: list[str]) -> dict[str, Unit]:
    if not names:
        return {}
    if not systemd_runs():
        raise Failure(f"systemd is not running, so {names[0]} can't be managed")
    argv = ["systemctl", "show", "--property=ActiveState,UnitFileState", "--", *names]
    status, output = commands.run(argv, errors=False)
    paragraphs = output.decode().strip().split("\n\n")
    if status or len(paragraphs) != len(names):
        raise Failure(f"systemctl can't show {', '.join(names)}")
    return {
        name: Unit(dict(line.split("=", 1) for line in paragraph.splitlines()))
        for name, paragraph in zip(names, paragraphs)
    }


def control(verb: str, name: str) -> None:
    if verb in ("start", "restart"):
        commands.run(["systemctl", "reset-failed", "--", name])  # Lifts the limit on starts.
    # Debian would also run update-rc.d, which is slow, and fails for a unit with no SysV links.
    status, output = commands.run(["env", "SYSTEMCTL_SKIP_SYSV=1", "systemctl", verb, "--", name])
    if status:
        raise failure(name, f"could not {verb} {name}", commands.lines(output)[:1])


def failure(name: str, what: str, lines: list[str]) -> Failure:
    log = commands.run(["journalctl", "--unit", name, "--lines=12", "--since=-2min", "--output=cat", "-q"])[1]
    return Failure("\n".join([what, *lines, *commands.lines(log)]))


def is_unit_file(path: str) -> bool:
    return "/systemd/system/" in path or path == "/etc/fstab"
