"""Gives a fresh root its identity before its init starts, so that no service ever runs without it."""

from __future__ import annotations

import _socket
import os

from clustertool.node import codec, commands, entries, offline
from clustertool.node.netboot.situation import RUNNING_IMAGE, SETTINGS, Situation, say, write_public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clustertool.node.netboot.identity import Identity

# Outranks /etc/systemd/system, and no role writes there.
_DEFAULT_TARGET = "/etc/systemd/system.control/default.target"
_INSTALL_TARGET = b"/etc/systemd/system/clustertool-install.target"


def run(situation: Situation, link: str) -> None:
    """The initrd calls this, having given `link` its address."""
    write_public(RUNNING_IMAGE, f"{situation.image}\n")
    if situation.mode == "install":
        entries.replace({_DEFAULT_TARGET: entries.Entry("link", _INSTALL_TARGET, 0o777, 0, 0)})
    identity = situation.insist(situation.fetch_identity)
    _socket.sethostname(identity.name)
    for role, cause in settle(identity).items():
        say(f"{role} has to wait until the node is up: {identity.without_secrets(cause)}")
    settings = codec.loads(identity.content_of(SETTINGS))
    if settings["mtu"]:
        commands.require(
            ["ip", "link", "set", "dev", link, "mtu", str(settings["mtu"])], "could not set the MTU"
        )
    if settings["gateway"]:
        commands.require(
            ["ip", "route", "replace", "default", "via", settings["gateway"]], "no default route"
        )


def settle(identity: Identity) -> dict[str, str]:
    """Writes the identity into the root that we are in. Returns the roles left for later, with the cause."""
    identity.keep()
    write_public("/etc/hostname", f"{identity.name}\n")
    write_public("/etc/machine-id", f"{identity.machine_id}\n")
    resolver = "/etc/resolv.conf"
    if not os.path.lexists(resolver) or not os.lstat(resolver).st_size:
        write_public(resolver, f"nameserver {codec.loads(identity.content_of(SETTINGS))['server']}\n")
    return offline.apply(identity.roles, identity.contents, identity.name)
