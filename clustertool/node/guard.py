"""Arms the undoing of a change that could lock the admin out.

The undoing is a shell script on the node's own disk, so it needs neither the controller nor our connection.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess

from clustertool.node import commands, entries, journal, units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clustertool.node.change import Change

_BOOT_UNIT = """\
[Unit]
Description=Undo a change by clustertool that was never confirmed
[Service]
ExecStart=/bin/sh {folder}/guard.sh undo
"""


class Guard:
    def __init__(
        self, change: Change, before: dict[str, units.Unit], journal_path: str, script: str, seconds: int
    ) -> None:
        name = f"guard-{os.urandom(4).hex()}"
        self.folder = f"{journal.HOME}/{name}"
        # It takes its name only when it is whole, so a folder of that name can always be acted on.
        draft = f"{journal.HOME}/draft"
        shutil.rmtree(draft, ignore_errors=True)
        os.mkdir(draft, 0o700)
        restore = list(self._save([*change.targets, journal_path], draft))
        steps = "\n".join(_undo_steps(change, before, restore))
        for file, text in (("guard.sh", script), ("steps.sh", steps + "\n"), ("armed", "")):
            entries.write_private(f"{draft}/{file}", text.encode())
        entries.discard(f"{journal.HOME}/confirmed")
        os.rename(draft, self.folder)
        self._watch(f"clustertool-{name}.service", seconds)

    def _save(self, paths: list[str], draft: str) -> Iterator[list[str]]:
        for index, path in enumerate(sorted(paths, reverse=True)):
            entry = entries.read(path)
            if entry is None:
                yield ["remove", path]
            else:
                entries.create(f"{draft}/{index}", entry, durable=True)
                yield ["restore", f"{self.folder}/{index}", path]

    def _watch(self, unit: str, seconds: int) -> None:
        watcher = ["/bin/sh", f"{self.folder}/guard.sh", "watch", str(seconds)]
        if not units.systemd_runs():
            quiet = subprocess.DEVNULL
            subprocess.run(
                ["setsid", "--fork", *watcher],
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                env=commands.ENVIRONMENT,
            )
            return
        # The unit on disk is for a node that is rebooted before the time is up.
        path = f"/etc/systemd/system/{unit}"
        link = f"/etc/systemd/system/multi-user.target.wants/{unit}"
        entries.replace(
            {
                path: entries.Entry("file", _BOOT_UNIT.format(folder=self.folder).encode(), 0o644, 0, 0),
                link: entries.Entry("link", path.encode(), 0o777, 0, 0),
            }
        )
        commands.require(["systemd-run", "--quiet", "--collect", *watcher], "could not arm the guard")

    def undo(self) -> None:
        commands.run(["/bin/sh", f"{self.folder}/guard.sh", "undo-locked"])


def _undo_steps(change: Change, before: dict[str, units.Unit], restore: list[list[str]]) -> Iterator[str]:
    steps = [["systemctl", "stop", "--", name] for name, unit in before.items() if unit.stopped]
    steps += [["systemctl", "disable", "--", name] for name, unit in before.items() if not unit.enabled]
    steps += restore
    if units.systemd_runs():
        steps.append(["systemctl", "daemon-reload"])
    actions = dict.fromkeys(change.actions)
    steps += [commands.shell(argument) for verb, argument in actions if verb == "run"]
    verbs = {"restart": "try-restart", "reload": "try-reload-or-restart"}
    steps += [["systemctl", verbs[verb], "--", argument] for verb, argument in actions if verb != "run"]
    # A unit that the change brought down is in no state for `try-restart`.
    others = units.inspect([argument for verb, argument in actions if verb != "run"])
    for name, unit in {**others, **before}.items():
        if unit.enabled:
            steps.append(["systemctl", "enable", "--", name])
        if unit.active:
            steps += [["systemctl", "reset-failed", "--", name], ["systemctl", "start", "--", name]]
    return map(shlex.join, steps)
