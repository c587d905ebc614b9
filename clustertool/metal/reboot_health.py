"""Whether a node that was told to reboot is back, and well."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clustertool.deploy.boot_server import BootState
    from clustertool.metal.reboot_machines import Probe
    from clustertool.metal.reboot_slurm import SlurmNode

_UP = ("running", "degraded")


class Departure(NamedTuple):
    """How things stood just before the reboot."""

    boot: str  # empty for a node that did not answer
    failed: list[str]
    slurmd: str | None  # when it started; None if Slurm's word on this node is not awaited
    stage_time: float | None
    image: str | None  # what it must come back with; None for a node that boots its own disk


class Verdict(NamedTuple):
    is_final: bool
    problem: str = ""


HEALTHY = Verdict(True)


def judge_boot(left: Departure, state: BootState | None) -> Verdict:
    """By the boot node's account alone."""
    if left.image is None:
        return HEALTHY
    if not state or state.time == left.stage_time:
        return Verdict(False, "it has not asked the boot node for anything")
    if state.stage == "failed":
        return Verdict(True, f"its boot failed: {state.detail}")
    if state.stage != "ready":
        return Verdict(False, f"its last boot stage is {state.stage}")
    if state.armed == "wipe":
        return Verdict(True, "it booted its disk, not the installer; put the network first in its boot order")
    # The wanted image may have changed while it was down.
    if state.running not in (left.image, state.wanted):
        return Verdict(True, f"it runs the image {state.running}, not {left.image}")
    return HEALTHY


def judge_system(left: Departure, probe: Probe, slurm: SlurmNode | None) -> Verdict:
    if probe.error:
        return Verdict(False, probe.error)
    if probe.boot == left.boot:
        return Verdict(False, "it has not gone down")
    if probe.system not in _UP:
        return Verdict(False, f"systemd is {probe.system}")
    if left.boot and (broken := [unit for unit in probe.failed if unit not in left.failed]):
        return Verdict(True, f"{', '.join(broken)} failed")
    if left.slurmd is None or slurm is None:
        return HEALTHY
    if slurm.started == left.slurmd or not slurm.started.isdigit():
        return Verdict(False, "its slurmd has not registered")
    if slurm.fault:
        return Verdict("INVALID_REG" in slurm.states, f"it {slurm.fault}")
    return HEALTHY
