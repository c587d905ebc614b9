"""Completes a boot once the node is up, as a deploy would, and only then lets jobs in."""

from __future__ import annotations

import os
import time

from clustertool.node import commands, entries, journal, orders, units
from clustertool.node.apply import Applier
from clustertool.node.failure import Failure
from clustertool.node.netboot import identity as identities
from clustertool.node.netboot.situation import BY_DEPLOY, READY, RUNNING_IMAGE, Situation, say, write_public
from clustertool.node.observe import Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clustertool.node.netboot.identity import Identity
    from clustertool.node.wire import WantedRole

_GATED = "slurmd"
# More than systemd gives a link or a mount to come up.
_START_PATIENCE = 150
_FIRST_PAUSE = 5
_LONGEST_PAUSE = 120
# How long an installed node looks for the boot node, whose link may only just have come up.
_DISK_PATIENCE = 15


def run(situation: Situation) -> None:
    """Tries until it succeeds, since a mended cluster file, server or repository should be all it takes."""
    if situation.mode == "disk":
        write_public(RUNNING_IMAGE, f"{situation.image}\n")
    _await_units(situation)
    if situation.mode == "disk":
        _look_for_newer(situation, _DISK_PATIENCE)
    pause = _FIRST_PAUSE
    while True:
        try:
            _configure(situation)
            _admit_jobs()
            break
        except (Failure, OSError) as error:
            situation.complain(Failure.describe(error))
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
        _look_for_newer(situation, 0)
    while not situation.client.report("ready"):
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _await_units(situation: Situation) -> None:
    while (
        commands.run(["systemctl", "is-system-running", "--wait"], _START_PATIENCE)[0] == commands.TIMED_OUT
    ):
        jobs = map(str.split, commands.lines(commands.run(["systemctl", "list-jobs", "--no-legend"])[1]))
        names = ", ".join(job[1] for job in jobs if job[-1:] == ["running"])
        situation.complain(f"still waiting for {names or 'systemd'}")


def _admit_jobs() -> None:
    ready = entries.read(READY)
    if ready and ready.content == BY_DEPLOY.encode():
        return  # It starts slurmd itself, when its turn comes.
    write_public(READY, "")
    if units.inspect([_GATED])[_GATED].enabled:
        units.control("start", _GATED)


def _look_for_newer(situation: Situation, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            identity = situation.fetch_identity()
            if identity.serial > journal.Journal().serial:
                identity.keep()
            return
        except (Failure, OSError) as error:
            if isinstance(error, Failure) or time.monotonic() > deadline:
                say(f"going on without a newer identity: {error}")
                return
        time.sleep(1)


def _configure(situation: Situation) -> None:
    with journal.Lock(create=True):
        known = journal.Journal()
        if not os.path.exists(READY):
            identity = identities.pending()
            if identity and identity.serial > known.serial:
                _apply(identity)
                known = journal.Journal()
                known.serial = identity.serial
                known.save()
                write_public(READY, "")  # Under the lock, so that no plan sees a node that is all but ready.
            elif not identity and not known.serial:
                raise Failure("the node has no identity yet")
            elif situation.mode != "disk":
                raise Failure(
                    "a deploy got to the node before it was ready, and has not completed it: deploy again"
                )
        entries.discard(identities.PENDING)


def _apply(identity: Identity) -> None:
    bundle = list(map(_behind_the_gate, identity.roles))
    found = Observer(bundle, None).all_differences()
    for role, differences in found.items():
        order = orders.order_for(role, bundle, found, identity.contents)
        order["guarded"] = False  # Nobody is there to confirm, and a deploy has proved this bundle.
        try:
            if wanted := orders.packages_of(differences):
                from clustertool.node.netboot import packages

                packages.install(wanted)
                # A package may bring its own version of a file that looked right before.
                order["contents"] = {
                    file["key"]: identity.contents[file["digest"]] for file in order["role"]["files"]
                }
            applier = Applier(order, identity.name)
            applier.prepare("", 0)
            if not applier.commit(canary=False):
                raise Failure("a check is left for the role's Ansible tasks, which only a deploy can run")
        except (Failure, OSError) as error:
            raise Failure(f"{role}: {identity.without_secrets(Failure.describe(error))}") from None


def _behind_the_gate(role: WantedRole) -> WantedRole:
    if role["name"] == "boot_complete":
        return {**role, "checks": []}  # Its check is whether we are done.
    if role["services"].get(_GATED) == "running":
        return {**role, "services": {**role["services"], _GATED: "enabled"}}
    return role
