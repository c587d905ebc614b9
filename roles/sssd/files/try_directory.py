#!/usr/bin/python3 -IS
"""Usage: try-directory ROOT   Reads the base as ROOT/etc/sssd/sssd.conf says to, or says why it cannot."""

from __future__ import annotations

import configparser
import os
import subprocess
import sys


def fault(server: str, settings: configparser.SectionProxy, root: str) -> str | None:
    authority = settings["ldap_tls_cacert"]
    environment = {
        "PATH": os.defpath,
        "LDAPTLS_REQCERT": "demand",
        "LDAPTLS_CACERT": root + authority if os.path.exists(root + authority) else authority,
    }
    command = ["ldapsearch", "-x", "-H", server, "-o", "nettimeout=10", "-b", settings["ldap_search_base"]]
    if settings.getboolean("ldap_id_use_start_tls") and server.startswith("ldap:"):
        command += ["-ZZ"]
    password = os.memfd_create("password")
    os.fchmod(password, 0o600)
    if "ldap_default_bind_dn" in settings:
        os.write(password, settings["ldap_default_authtok"].encode())
        command += ["-D", settings["ldap_default_bind_dn"], "-y", f"/proc/self/fd/{password}"]
    done = subprocess.run(
        ["timeout", "20", *command, "-s", "base", "1.1"],
        env=environment,
        pass_fds=[password],
        capture_output=True,
        errors="replace",
        check=False,
    )
    cause = " ".join(done.stderr.split()) or "no answer"
    return f"{server}: {cause}" if done.returncode else None


def main(root: str) -> None:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(f"{root}/etc/sssd/sssd.conf", "utf-8")
    settings = parser["domain/directory"]
    faults = []
    for server in settings["ldap_uri"].split(", "):
        if not (found := fault(server, settings, root)):
            return
        faults.append(found)
    sys.exit("\n".join([*faults, "check servers, base, ca (it must vouch for that name) and ldap_password"]))


if __name__ == "__main__":
    main(sys.argv[1])
