"""A node as a Redfish ComputerSystem."""

from __future__ import annotations

from clustertool.metal.bmc import (
    NO_OVERRIDE,
    OFF,
    ON,
    POWERING_OFF,
    POWERING_ON,
    BmcError,
    Boot,
    Endpoint,
    NoAnswerError,
    NotTakenError,
)
from clustertool.metal.https import Client, Reply, dig

_SYSTEMS = "/redfish/v1/Systems"
_STATES = {"On": ON, "Off": OFF, "PoweringOn": POWERING_ON, "PoweringOff": POWERING_OFF, "Paused": "paused"}
_TARGETS = {"pxe": "Pxe", "disk": "Hdd", "bios": "BiosSetup"}
_PERSISTENCE = {"Once": False, "Continuous": True}


class Redfish:
    def __init__(self, endpoint: Endpoint) -> None:
        self._client = Client(endpoint)
        self._wanted_system = endpoint.settings.system
        self._link = ""
        self._reset_action: object = None

    def power(self) -> str:
        state = str(self._system().data.get("PowerState"))
        if state not in _STATES:
            raise BmcError(f"the BMC gives the power state as {self._client.quoted(state)}")
        return _STATES[state]

    def switch(self, state: str) -> None:
        self._reset(("On", "ForceOn") if state == ON else ("ForceOff",))

    def restart(self) -> None:
        self._reset(("ForceRestart", "PowerCycle"))

    def boot(self) -> Boot:
        found = self._system().data.get("Boot")
        target, span = (str(dig(found, f"BootSourceOverride{key}")) for key in ("Target", "Enabled"))
        if target == "None" or span == "Disabled":
            return NO_OVERRIDE
        device = next((name for name, each in _TARGETS.items() if each == target), None)
        return Boot(device or self._client.quoted(target), _PERSISTENCE.get(span))

    def set_boot(self, boot: Boot) -> None:
        system = self._system()
        allowed = dig(system.data, "Boot", "BootSourceOverrideTarget@Redfish.AllowableValues")
        change = {
            "BootSourceOverrideTarget": self._choose((_TARGETS[boot.device],), allowed),
            "BootSourceOverrideEnabled": "Continuous" if boot.persistent else "Once",
        }
        self._client.request("PATCH", self._link, {"Boot": change}, system.etag)

    def close(self) -> None:
        """Basic authentication leaves no session."""

    def _system(self) -> Reply:
        self._link = self._link or self._find_system()
        system = self._client.request("GET", self._link)
        self._reset_action = dig(system.data, "Actions", "#ComputerSystem.Reset")
        return system

    def _find_system(self) -> str:
        members = self._client.request("GET", _SYSTEMS).data.get("Members")
        links = [dig(member, "@odata.id") for member in members] if isinstance(members, list) else []
        systems = {link.rstrip("/").rpartition("/")[2]: link for link in links if isinstance(link, str)}
        if self._wanted_system in systems:
            return systems[self._wanted_system]
        if len(systems) == 1 and not self._wanted_system:
            return next(iter(systems.values()))
        if not systems:
            raise BmcError("the BMC lists no system")
        message = f"the BMC's systems are {self._client.quoted(', '.join(systems))}"
        raise BmcError(message, "name the node's in `bmc.system`")

    def _reset(self, kinds: tuple[str, ...]) -> None:
        if not self._reset_action:
            try:
                self._system()
            except NoAnswerError as error:
                raise NotTakenError(error.message, error.hint) from None
        target = dig(self._reset_action, "target")
        if not isinstance(target, str):
            raise BmcError("the BMC offers no power control")
        kind = self._choose(kinds, dig(self._reset_action, "ResetType@Redfish.AllowableValues"))
        self._client.request("POST", target, {"ResetType": kind})

    def _choose(self, wanted: tuple[str, ...], allowed: object) -> str:
        if not isinstance(allowed, list):
            return wanted[0]
        for each in wanted:
            if each in allowed:
                return each
        offered = self._client.quoted(", ".join(map(str, allowed)))
        raise BmcError(f"the BMC does not offer {wanted[0]}, only {offered}")
