"""Applies a whole bundle where no systemd runs: in an image's root, or on a node before its init starts.

Units are enabled and nothing is restarted. A role's commands are written for a running node, and in a chroot
they could reach the host or leave a secret in an image, so they stay owed until the node is up.
"""

from __future__ import annotations

from clustertool.node import commands, journal, orders, units
from clustertool.node.apply import Applier
from clustertool.node.failure import Failure
from clustertool.node.observe import Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from clustertool.node.wire import Difference, RoleOrder, WantedRole

# These roles' commands only write files, and others depend on the accounts that they make.
_RUN_NOW = ("slurm_user", "users", "netboot", "c3")
# What these roles' commands do, booting does too.
_NEVER_RUN = ("repositories", "interfaces", "job_ssh")
_CHECK_NOW = ("users",)


def apply(
    bundle: list[WantedRole], contents: Mapping[str, bytes], name: str, *, validate: bool = True
) -> dict[str, str]:
    """Returns the roles that have to wait for the running node, with the cause. `contents` are by digest."""
    left = {}
    with journal.Lock(create=True):
        found = _Observer(bundle, None).all_differences()
        for role, differences in found.items():
            if packages := orders.packages_of(differences):
                left[role] = f"it needs the packages {', '.join(packages)}"
                continue
            order = orders.order_for(role, bundle, found, contents)
            order["guarded"] = False
            if not (validate and _has_news(order)):
                order["role"] = {**order["role"], "validate": []}
            applier = _Applier(order, name)
            try:
                applier.prepare("", 0)
                applier.commit(canary=False)
            except (Failure, OSError) as error:
                left[role] = Failure.describe(error)
    return left


def _has_news(order: RoleOrder) -> bool:
    """Private files differ at every boot, since no image holds them, and validating each time is slow."""
    files = order["role"]["files"]
    return bool(order["leaving"]) or any(
        file["mode"] & 0o004 for file in files if file["key"] in order["contents"]
    )


class _Observer(Observer):
    def _inspect(self, names: list[str]) -> dict[str, units.Unit]:
        return {}

    def _services(self, role: WantedRole) -> Iterator[Difference]:
        """By the journal, since each question to systemctl delays the boot. The running node looks again."""
        known = self.journal.services
        for name, owned in known.items():
            if owned["role"] == role["name"] and name not in self.listed:
                yield {"kind": "retired", "subject": name}
        for name, wanted in role["services"].items():
            owned = known.get(name, {})
            if (owned.get("role"), owned.get("offline")) != (role["name"], wanted):
                yield {"kind": "service", "subject": name}

    def _checks(self, role: WantedRole) -> Iterator[Difference]:
        yield from ()


class _Applier(Applier):
    def _inspect(self, names: list[str]) -> dict[str, units.Unit]:
        return {name: _at_rest(self._file_state(name)) for name in names}

    def _file_state(self, name: str) -> str:
        wanted = self.role["services"].get(name)
        if wanted and self.journal.services.get(name, {}).get("offline") == wanted:
            return "static"  # It needs no step.
        answer = commands.run(["systemctl", "--root=/", "is-enabled", "--", name], errors=False)[1]
        return answer.decode().strip()

    def _control(self, steps: list[str], name: str) -> None:
        for verb in steps:
            if verb != "start":
                argv = ["env", "SYSTEMCTL_SKIP_SYSV=1", "systemctl", "--root=/", verb, "--", name]
                commands.require(argv, f"could not {verb} {name}")

    def _pay_and_start(self) -> None:
        known, role = self.journal, self.role["name"]
        own = [debt for debt in known.owed if debt["role"] == role]
        to_run = [debt for debt in own if debt["verb"] == "run"]
        if role in _RUN_NOW:
            for debt in to_run:
                self._run(debt["argument"])
        # A unit that starts ahead of its role's commands has to start again after them.
        if not to_run or role in (*_RUN_NOW, *_NEVER_RUN):
            known.owed = [debt for debt in known.owed if debt not in own]
        for name, wanted in self.role["services"].items():
            self._control(self.units[name].steps_to(wanted), name)
            known.services[name]["offline"] = wanted

    def _check(self) -> bool:
        return not (self.role["name"] in _CHECK_NOW and _has_news(self.order)) or super()._check()


def _at_rest(file_state: str) -> units.Unit:
    return units.Unit({"ActiveState": "inactive", "UnitFileState": file_state})
