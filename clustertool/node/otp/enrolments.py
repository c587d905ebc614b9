"""Who may give a one-time code here, in the files that pam_google_authenticator reads."""

from __future__ import annotations

import grp
import os
import pwd
import syslog
import tempfile

from clustertool.node.failure import Failure

FOLDER = "/var/lib/clustertool-otp"
# Three tries in 30 s; a code is good once, and for one step either side of the node's clock.
RULES = '" RATE_LIMIT 3 30\n" WINDOW_SIZE 3\n" DISALLOW_REUSE\n" TOTP_AUTH\n'


def enrolled() -> list[str]:
    if not os.path.isdir(FOLDER):
        raise Failure("it has not been deployed as a virtual login")
    # The module writes each file anew, by way of one with a ~ in its name.
    return sorted(name for name in os.listdir(FOLDER) if "~" not in name)


def enrol(user: str, group: str, secret: str, replace: bool) -> None:
    if user in enrolled() and not replace:
        raise Failure(f"{user} is enrolled already; --replace makes the old codes useless")
    try:
        account = pwd.getpwnam(user)
        is_member = grp.getgrnam(group).gr_gid in os.getgrouplist(user, account.pw_gid)
    except KeyError:
        is_member = False
    if not is_member or "/" in user:
        raise Failure(f"there is no user {user} in the group {group}")
    descriptor, aside = tempfile.mkstemp("~", dir=FOLDER)
    with open(descriptor, "w", encoding="ascii") as file:
        file.write(f"{secret}\n{RULES}")
        file.flush()
        os.fsync(descriptor)
    os.replace(aside, os.path.join(FOLDER, user))
    _log(f"enrol {user}")


def remove(user: str) -> None:
    if user not in enrolled():
        raise Failure(f"{user} is not enrolled")
    os.unlink(os.path.join(FOLDER, user))
    _log(f"remove {user}")


def _log(text: str) -> None:
    syslog.openlog("clustertool-otp", facility=syslog.LOG_AUTHPRIV)
    syslog.syslog(text)
