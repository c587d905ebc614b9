"""What is done to one node. A change counts only once the BMC reports it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from clustertool.metal.bmc import (
    OFF,
    ON,
    POWERING_OFF,
    POWERING_ON,
    BmcError,
    Boot,
    Controller,
    Endpoint,
    NoAnswerError,
    NotTakenError,
    open_controller,
)

FIRST_POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.2, 2.0
OFF_SECONDS = 1.0  # what IPMI asks of a BMC's own power cycle
IDLE_SECONDS = 10.0  # a session is given up rather than left idle for longer
State = TypeVar("State")


class Operations:
    def __init__(self, wait: float, stagger: float = 0) -> None:
        self._wait = wait
        self._stagger = stagger
        self._turns = threading.Lock()
        self._next_turn = 0.0
        self._stopped = threading.Event()

    def stop(self) -> None:
        """No further change is sent."""
        self._stopped.set()

    def status(self, endpoint: Endpoint) -> str:
        with closing(open_controller(endpoint)) as bmc:
            return bmc.power()

    def on(self, endpoint: Endpoint) -> str:
        with closing(open_controller(endpoint)) as bmc:
            state = bmc.power()
            if state == ON:
                return "already on"
            if state == POWERING_OFF:
                self._confirm(bmc.power, OFF)
            if state == POWERING_ON:
                return self._confirm(bmc.power, ON)
            return self._start(bmc)

    def off(self, endpoint: Endpoint) -> str:
        with closing(open_controller(endpoint)) as bmc:
            return self._switch(bmc, OFF)

    def cycle(self, endpoint: Endpoint) -> str:
        """Off, then on: after a BMC's own cycle, "on" would not show that anything had happened."""
        with closing(open_controller(endpoint)) as bmc:
            self._switch(bmc, OFF)
            self._pause(OFF_SECONDS)
            try:
                self._start(bmc)
            except BmcError as error:
                raise BmcError(f"switched off, but not on again: {error.message}", error.hint) from None
            return "cycled, on"

    def cycle_router(self, endpoint: Endpoint) -> str:
        """While it is off, the second half of `cycle` might not get through."""
        with closing(open_controller(endpoint)) as bmc:
            self._restart(bmc)
            self._pause(OFF_SECONDS)
            return f"restart accepted, {self._confirm(bmc.power, ON)}"

    def cycle_this_machine(self, endpoint: Endpoint) -> str:
        """Nobody would be left to send the second half of `cycle`."""
        with closing(open_controller(endpoint)) as bmc:
            self._restart(bmc)
        raise BmcError("the BMC accepted the restart, which this machine cannot confirm of itself")

    def set_boot(self, endpoint: Endpoint, wanted: Boot) -> str:
        with closing(open_controller(endpoint)) as bmc:
            bmc.set_boot(wanted)
            found = self._confirm(bmc.boot, wanted, lambda boot: boot.device == wanted.device)
            if found.persistent not in (None, wanted.persistent):
                raise BmcError(f"the BMC has set {found}, not {wanted}")
            return str(found)

    def _start(self, bmc: Controller) -> str:
        # The gap runs from the last real start, so a late thread cannot bunch with the next.
        if not self._turns.acquire(timeout=IDLE_SECONDS):
            bmc.close()
            self._turns.acquire()
        try:
            gap = max(self._next_turn - time.monotonic(), 0)
            if gap > IDLE_SECONDS:
                bmc.close()
            self._pause(gap)
            self._next_turn = time.monotonic() + self._stagger
        finally:
            self._turns.release()
        return self._switch(bmc, ON)

    def _restart(self, bmc: Controller) -> None:
        self._pause(0)
        try:
            bmc.restart()
        except NotTakenError:
            raise
        except NoAnswerError as error:
            raise BmcError(f"{error.message}, but the node may have restarted", error.hint) from None

    def _switch(self, bmc: Controller, state: str) -> str:
        self._confirm(lambda: self._request(bmc, state), state)  # Asks until the BMC takes it.
        return self._confirm(bmc.power, state)

    def _request(self, bmc: Controller, state: str) -> str:
        self._pause(0)
        try:
            bmc.switch(state)
        except NotTakenError:
            raise
        except NoAnswerError:
            pass  # Only the answer may be lost, and giving up could leave a cycled node off.
        except BmcError:
            # Some BMCs refuse a change that is done or under way.
            if bmc.power() not in (state, f"powering {state}"):
                raise
        return state

    def _confirm(
        self, read: Callable[[], State], wanted: State, matches: Callable[[State], bool] | None = None
    ) -> State:
        deadline, interval = time.monotonic() + self._wait, FIRST_POLL_SECONDS
        while True:
            try:
                found = read()
            except NoAnswerError as error:  # BMCs often stall while the power changes.
                last = error.message
            else:
                if matches(found) if matches else found == wanted:
                    return found
                last = f"the BMC still says {found}"
            left = deadline - time.monotonic()
            if left <= 0:
                raise BmcError(f"not {wanted} after {self._wait:g} s: {last}", "--wait allows longer")
            self._pause(min(interval, left))
            interval = min(interval * 1.5, SLOWEST_POLL_SECONDS)

    def _pause(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise BmcError("interrupted")
