"""The chassis commands of IPMI 2.0 (chapter 28 of its specification)."""

from __future__ import annotations

import struct

from pyghmi.exceptions import IpmiException

from clustertool.metal.bmc import (
    LOGIN_HINT,
    NO_OVERRIDE,
    OFF,
    ON,
    BmcError,
    Boot,
    Endpoint,
    NoAnswerError,
    NotTakenError,
)
from clustertool.metal.ipmi_session import TimedSession

_CHASSIS = 0
_STATUS, _CONTROL, _SET_OPTION, _GET_OPTION = 1, 2, 8, 9
_POWER_DOWN, _POWER_UP, _POWER_CYCLE = 0, 1, 2
_FLAG_CLEARING, _BOOT_FLAGS = 3, 5
_KEEP_PAST_TIMEOUT = 0x08
_VALID, _PERSISTENT, _UEFI = 0x80, 0x40, 0x20
_DEVICES = {"pxe": 1, "disk": 2, "bios": 6}
_BUSY_CODES = {0xC0: NotTakenError, 0xC3: NoAnswerError}


class Ipmi:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._session: TimedSession | None = None

    def power(self) -> str:
        return ON if self._ask(_STATUS, length=1)[0] & 1 else OFF

    def switch(self, state: str) -> None:
        self._ask(_CONTROL, _POWER_UP if state == ON else _POWER_DOWN)

    def restart(self) -> None:
        self._ask(_CONTROL, _POWER_CYCLE, resend=False)  # Each copy could cut the node again.

    def boot(self) -> Boot:
        return decode_boot(*self._ask(_GET_OPTION, _BOOT_FLAGS, 0, 0, length=4)[2:4])

    def set_boot(self, boot: Boot) -> None:
        # Else the BMC forgets the choice after a minute. Not every BMC has this parameter.
        self._ask(_SET_OPTION, _FLAG_CLEARING, _KEEP_PAST_TIMEOUT, may_be_refused=True)
        self._ask(_SET_OPTION, _BOOT_FLAGS, *encode_boot(boot, self._endpoint.settings.uefi), 0, 0, 0)

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _ask(
        self, command: int, *data: int, length: int = 0, may_be_refused: bool = False, resend: bool = True
    ) -> bytes:
        try:
            self._session = self._session or TimedSession(self._endpoint)
            code, reply, meaning = self._session.ask(_CHASSIS, command, data, resend)
        except OSError as error:
            kind = NoAnswerError if self._session else NotTakenError
            self.close()
            raise kind.from_cause(error, self._endpoint.timeout) from None
        except IpmiException as error:
            raise BmcError(f"the BMC refused the login: {error}", LOGIN_HINT) from None
        except (IndexError, ValueError, struct.error):
            raise BmcError("the BMC's answer is not valid IPMI") from None
        if code in _BUSY_CODES:
            raise _BUSY_CODES[code](f"the BMC is busy: {meaning}")
        if code and not may_be_refused:
            raise BmcError(f"the BMC refused: {meaning}")
        if len(reply) < length:
            raise BmcError("the BMC's answer is cut short")
        return reply


def encode_boot(boot: Boot, uefi: bool) -> tuple[int, int]:
    return _VALID | _PERSISTENT * bool(boot.persistent) | _UEFI * uefi, _DEVICES[boot.device] << 2


def decode_boot(flags: int, selector: int) -> Boot:
    number = selector >> 2 & 0xF
    device = next((name for name, each in _DEVICES.items() if each == number), f"device {number}")
    if number and flags & _VALID:
        return Boot(device, bool(flags & _PERSISTENT))
    # Some BMCs, OpenIPMI's among them, give the device back with no flags at all.
    return Boot(device, None) if number and not flags else NO_OVERRIDE
