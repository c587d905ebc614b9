"""Logging in to a virtual login, and reading what its audit and its notices say."""

import base64
import hmac
import shlex
import time
from urllib.parse import parse_qs, urlsplit

AUDIT_LOG = "/var/log/clustertool-audit/*.log"
NOTICES = "/var/log/clustertool-notices"


def code_for(address, steps_ahead=0):
    """What an authenticator shows for an otpauth address, by RFC 6238."""
    key = base64.b32decode(secret_of(address))
    digest = hmac.digest(key, (int(time.time()) // 30 + steps_ahead).to_bytes(8), "sha1")
    start = digest[-1] & 15
    return f"{(int.from_bytes(digest[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"


def secret_of(address):
    return parse_qs(urlsplit(address.strip()).query)["secret"][0]


def enrol(lab, user, folder, *flags):
    file = folder / f"{user}-{time.monotonic_ns()}.otp"
    lab.clustertool("otp", "enrol", user, "--out", file, *flags)
    return file.read_text()


def log_in(lab, node, user, code, command="true", options=()):
    """`ssh`, with the code typed at its prompt."""
    typist = lab.folder / "type-code"
    typist.write_text(f"#!/bin/sh\necho {shlex.quote(code)}\n")
    typist.chmod(0o700)
    prompts = (
        "-o",
        "BatchMode=no",
        "-o",
        "KbdInteractiveAuthentication=yes",
        "-o",
        "NumberOfPasswordPrompts=1",
    )
    order = ("-o", "PreferredAuthentications=publickey,keyboard-interactive")
    before = lab.env
    lab.env = {**before, "SSH_ASKPASS": str(typist), "SSH_ASKPASS_REQUIRE": "force"}
    try:
        return lab.ssh(node, command, user, check=False, options=(*options, *prompts, *order))
    finally:
        lab.env = before


def await_line(lab, files, pattern, timeout=30):
    command = f"grep -hE -- {shlex.quote(pattern)} {files} || {{ tail -n 20 {files}; exit 1; }}"
    return lab.wait_until(lab.cluster.keeper, command, timeout=timeout).stdout
