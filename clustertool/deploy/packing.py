"""Desired state in the form that nodes read."""

from __future__ import annotations

from functools import cache

from clustertool import resources
from clustertool.deploy.remote import pack, sources
from clustertool.node.wire import WantedFile, WantedRole
from clustertool.render.state import Bundle, File, RoleState

_OFFLINE_START = """\
import marshal, sys
modules, roles, contents = marshal.loads(sys.stdin.buffer.read())
helper = {"__name__": "helper"}
exec(modules["clustertool.node.helper"], helper)
sys.meta_path.insert(0, helper["Importer"](modules))
from clustertool.node import codec, offline
sys.stdout.buffer.write(codec.dumps(offline.apply(roles, contents, "", validate=False)))
"""


class Packer:
    """Packs what nodes share only once. No content goes with it, only digests."""

    def __init__(self) -> None:
        file = cache(wanted_file)
        self.role = cache(lambda role: wanted_role(role, [file(each, role.name) for each in role.files]))
        self.packed = cache(lambda role: pack(self.role(role)))


def offline_call(bundle: Bundle) -> tuple[list[str], bytes]:
    """A command, and its input, that apply a bundle to the root that they run in, with no systemd running.

    It prints, as JSON, the roles that it has left for the node's boot, each with the cause.
    """
    modules = sources() | {
        f"clustertool.node.{name}": (resources.PACKAGE / "node" / f"{name}.py").read_text()
        for name in ("helper", "offline", "orders")
    }
    contents = {file.digest: file.content for role in bundle for file in role.files}
    request = (modules, list(map(Packer().role, bundle)), contents)
    return ["python3", "-IS", "-c", _OFFLINE_START], pack(request)


def wanted_role(role: RoleState, files: list[WantedFile]) -> WantedRole:
    return {
        "name": role.name,
        "packages": list(role.packages),
        "files": files,
        "validate": list(role.validate),
        "services": role.services,
        "checks": [{"name": each.name, "command": each.command, "fix": each.fix} for each in role.checks],
    }


def wanted_file(file: File, role: str) -> WantedFile:
    return {
        "key": file.key(role),
        "path": file.path,
        "kind": file.kind,
        "digest": file.digest,
        "mode": file.mode,
        "owner": file.owner,
        "group": file.group,
        "position": file.position,
        "actions": list(file.actions),
        "guard": file.guard,
        "keep": file.keep,
        "secret": file.secret,
    }
