"""Who may have an instance, and what a new one is given."""

from __future__ import annotations

import grp
import hashlib
import json
import os
import pwd
import re
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from clustertool.logins.backend import Order
from clustertool.logins.programs import output_of
from clustertool.logins.settings import Settings, Volume

_SUPERVISOR = Path(__file__).with_name("supervisor.py")


def is_admitted(settings: Settings, user: pwd.struct_passwd) -> bool:
    """In an instance, root could speak to Slurm in anyone's name."""
    audience = settings.audience
    return user.pw_uid != 0 and (
        audience is None
        or user.pw_name in audience["users"]
        or not set(audience["groups"]).isdisjoint(_groups(user).values())
    )


def instance_name(owner: str) -> str:
    label = re.sub("[^a-z0-9]+", "-", owner.lower())[:32].strip("-") or "user"
    return f"uai-{label}-{os.urandom(4).hex()}"


def new_order(settings: Settings, user: pwd.struct_passwd, scratch: Path) -> Order:
    name, token = instance_name(user.pw_name), os.urandom(16).hex()
    (key, public_key), (host_key, public_host_key) = _key_pair(scratch), _key_pair(scratch)
    accounts = [user]
    with suppress(KeyError):  # Slurm's commands take messages only from its user, so they need its ID.
        accounts.append(pwd.getpwnam("slurm"))
    described = {
        "format": 1,
        "name": name,
        "accounts": [passwd_fields(each) for each in accounts],
        "groups": {group: number for number, group in _groups(user).items()},
        "public_key": public_key,
        "token_digest": hashlib.sha256(token.encode()).hexdigest(),
        "timeouts": settings.timeouts,
    }
    files = {
        "instance.json": json.dumps(described),
        "host_key": host_key,
        _SUPERVISOR.name: _SUPERVISOR.read_text("utf-8"),
    }
    keys = {"key": key, "known_hosts": f"{name} {public_host_key}", "token": token}
    return Order(name, user.pw_name, _with_home(settings.volumes, user.pw_dir), files, keys)


def passwd_fields(user: pwd.struct_passwd) -> list[str | int]:
    """A directory may let users write their own full name, where a colon would start another field."""
    full_name = re.sub(r"[:\s]", " ", user.pw_gecos)
    return [user.pw_name, "*", user.pw_uid, user.pw_gid, full_name, user.pw_dir, user.pw_shell]


def _groups(user: pwd.struct_passwd) -> dict[int, str]:
    names = {}
    for number in os.getgrouplist(user.pw_name, user.pw_gid):
        try:
            names[number] = grp.getgrgid(number).gr_name
        except KeyError:  # It still opens files.
            names[number] = f"gid{number}"
    return names


def _key_pair(scratch: Path) -> tuple[str, str]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        key = Path(folder, "key")
        output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key, what="making a key")
        return key.read_text(), key.with_suffix(".pub").read_text()


def _with_home(volumes: list[Volume], home: str) -> list[Volume]:
    path = PurePosixPath(home)
    if len(path.parts) < 2 or any(path.is_relative_to(each.path) for each in volumes):
        return volumes
    return sorted([*volumes, Volume(str(path), str(path), False, {})], key=lambda each: each.path)
