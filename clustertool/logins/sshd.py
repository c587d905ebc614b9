"""The broker's own sshd. It knows users as the host's sshd does, and lets them into the lobby only."""

from __future__ import annotations

import os
import subprocess
import time
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins.programs import output_of
from clustertool.logins.settings import Settings
from clustertool.node.commands import ENVIRONMENT

SFTP = "clustertool-sftp"  # the command that the switchboard is given for that subsystem
PAM_SERVICE = "sshd-broker"
_SSHD = "/usr/sbin/sshd"
_INHERITED = (
    "allowgroups allowusers authenticationmethods authorizedkeyscommand authorizedkeyscommanduser "
    "authorizedkeysfile authorizedprincipalscommand authorizedprincipalscommanduser authorizedprincipalsfile "
    "banner casignaturealgorithms ciphers clientalivecountmax denygroups denyusers gssapiauthentication "
    "hostbasedacceptedalgorithms hostbasedauthentication hostbasedusesnamefrompacketonly hostcertificate "
    "hostkey hostkeyalgorithms kbdinteractiveauthentication kexalgorithms logingracetime loglevel macs "
    "maxauthtries passwordauthentication persourcepenalties persourcepenaltyexemptlist "
    "pubkeyacceptedalgorithms pubkeyauthentication pubkeyauthoptions requiredrsasize revokedkeys strictmodes "
    "syslogfacility trustedusercakeys"
)
_CONFINING = ("ForceCommand", "ChrootDirectory", "RefuseConnection")
_DEFAULTS = (
    *("AllowTcpForwarding no", "AllowStreamLocalForwarding no", "AllowAgentForwarding no"),
    *("MaxStartups 256:30:512", "ClientAliveInterval 60", "PrintMotd no", "PrintLastLog no"),
)


def configuration(settings: Settings, lobby: Path, of_host: str) -> str:
    """`of_host` is what `sshd -T` prints. For most settings sshd takes the first value that it reads."""
    listed = (line.partition(" ")[::2] for line in of_host.splitlines())
    theirs = [(name, value) for name, value in listed if name != "hostkey" or os.path.exists(value)]
    inherited = set(_INHERITED.split()).difference(map(str.lower, settings.sshd))
    lines = [
        *(f"Port {settings.port}", f"ChrootDirectory {lobby}", f"Subsystem sftp {SFTP}"),
        *("PermitRootLogin no", "PermitUserRC no", "PermitUserEnvironment no", "AcceptEnv LANG LC_*"),
        "UsePAM yes",
        *(f"PAMServiceName {PAM_SERVICE}" for name, _ in theirs if name == "pamservicename"),
        *(f"{name} {value}" for name, value in settings.sshd.items()),
        *(f"{name} {value}" for name, value in theirs if name in inherited and value not in ("none", "any")),
        *(f"{name} {value}" for name, value in theirs if (name, value) == ("authorizedkeysfile", "none")),
        *_DEFAULTS,
    ]
    return "\n".join([*lines, ""])


def _of_host(settings: Settings, *options: str) -> str:
    host_key = [f"-h{value}" for name, value in settings.sshd.items() if name.lower() == "hostkey"]
    return output_of(_SSHD, "-T", *host_key, *options, what="reading the settings of the host's sshd")


def unmet_restriction(settings: Settings, user: str, connection: str) -> str | None:
    """What the host's sshd would impose on this login, and ours can't. `connection` is $SSH_CONNECTION."""
    address, _, local_address, port = connection.split()
    login = f"-Cuser={user},host={address},addr={address},laddr={local_address},lport={port}"
    imposed = dict(line.partition(" ")[::2] for line in _of_host(settings, login).splitlines())
    for name in _CONFINING:
        if imposed.get(name.lower(), "no") not in ("no", "none"):
            return name
    methods = imposed["authenticationmethods"]
    if methods == "any" or "authenticationmethods" in map(str.lower, settings.sshd):
        return None
    is_inherited = f"authenticationmethods {methods}" in _of_host(settings).splitlines()
    return None if is_inherited else "AuthenticationMethods"


def configure(settings: Settings, lobby: Path, file: Path) -> None:
    os.makedirs("/run/sshd", exist_ok=True)
    draft = file.with_suffix(".new")
    draft.write_text(configuration(settings, lobby, _of_host(settings)), "utf-8")
    output_of(_SSHD, "-t", "-f", draft, what="checking the settings of the broker's sshd")
    draft.replace(file)


def start(file: Path) -> subprocess.Popen[bytes]:
    """It ends with the broker, even a killed one. Its sessions go on."""
    program = file.with_name(PAM_SERVICE)  # Before OpenSSH 9.8, the name that it is run by is its service.
    program.unlink(missing_ok=True)
    program.symlink_to(_SSHD)
    log = [] if os.path.exists("/dev/log") else ["-e"]
    pid_file = file.with_name("sshd.pid")  # It appears when sshd has its port.
    pid_file.unlink(missing_ok=True)
    options = ["-D", *log, "-f", str(file), f"-oPidFile={pid_file}"]
    daemon = subprocess.Popen(["setpriv", "--pdeathsig=TERM", program, *options], env=ENVIRONMENT)
    while not pid_file.exists():
        if daemon.poll() is not None:
            raise ClustertoolError("the broker's sshd did not start", "is its port taken?")
        time.sleep(0.01)
    return daemon
