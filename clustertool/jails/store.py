"""The jails and clones on this node, and who may do what to them."""

from __future__ import annotations

import os
import pwd
import re
import struct
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from clustertool.errors import ClustertoolError, UsageError
from clustertool.jails import trees
from clustertool.jails.caller import Caller, group_id
from clustertool.jails.paths import is_locked, locked, remove_tree, run
from clustertool.jails.settings import FIRST_ID, STATE, Declared, Settings, read_record, write_record

_JAILS = STATE / "jails"
_TRASH = STATE / "trash"
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
# A default ACL of u::rwx,g::rwx,o::r-x, so that one member's umask doesn't shut the others out.
_SHARED_ACL = struct.pack("<I" + "HHi" * 3, 2, 0x01, 7, -1, 0x04, 7, -1, 0x20, 5, -1)


class Instance(NamedTuple):
    """A declared jail that has its tree, or a clone of one."""

    name: str
    origin: str  # the declared jail
    image: str
    made: float
    owner: int | None = None  # a clone's

    @property
    def is_clone(self) -> bool:
        return self.owner is not None

    @property
    def folder(self) -> Path:
        return _JAILS / self.name

    @property
    def shared_apps(self) -> Path:
        return _JAILS / self.origin / "apps"

    def sessions(self) -> list[int]:
        """The processes that watch over its live sessions."""
        return [int(each.name.split("-")[0]) for each in self.folder.glob("sessions/*") if is_locked(each)]

    def save(self, folder: Path | None = None) -> None:
        write_record((folder or self.folder) / "jail.json", self._asdict())


@contextmanager
def briefly_locked() -> Iterator[None]:
    """Held to read and change records; never while something is unpacked or deleted."""
    STATE.mkdir(parents=True, exist_ok=True)
    STATE.chmod(0o700)
    with locked(STATE / "lock"):
        yield


@contextmanager
def changing_trees() -> Iterator[None]:
    """Held while trees are made or collected. Take it before the other lock."""
    with briefly_locked():
        pass
    with locked(STATE / "trees.lock", waiting="another refresh or removal"):
        yield


def instances() -> dict[str, Instance]:
    return {path.parent.name: Instance(**read_record(path)) for path in sorted(_JAILS.glob("*/jail.json"))}


class Store:
    def __init__(self, settings: Settings, caller: Caller) -> None:
        self._declared = settings.jails
        self._caller = caller

    def declared(self, name: str) -> Declared:
        if name not in self._declared:
            raise self._unknown(name)
        self._caller.require_member(self._declared[name])
        return self._declared[name]

    def find(self, name: str) -> tuple[Instance, Declared]:
        """What the caller may enter under that name."""
        instance = instances().get(name)
        declared = self.declared(instance.origin if instance else name)
        if instance is None:
            hint = f"an admin can make it with `clustertool jail refresh {name}` on the controller"
            raise ClustertoolError(f"the jail {name} has no tree yet", hint)
        self._require_owner(instance)
        return instance, declared

    def describe(self) -> list[dict[str, Any]]:
        found = instances()
        rows = []
        for name in dict.fromkeys((*self._declared, *found)):
            instance = found.get(name)
            declared = self._declared.get(instance.origin if instance else name)
            has_access = bool(declared and self._caller.may_use(declared))
            # Even the names of a restricted jail's clones may say too much.
            if name in self._declared or has_access or self._caller.is_root:
                rows.append(
                    {
                        "name": name,
                        "clone_of": instance.origin if instance and instance.is_clone else None,
                        "owner": _user_name(instance.owner) if instance else None,
                        "group": declared.group if declared else None,
                        "restricted": bool(declared and declared.restricted),
                        "access": has_access and (instance is None or self._owns(instance)),
                        "image": instance.image if instance else None,
                        "made": instance.made if instance else None,
                        "sessions": len(instance.sessions()) if instance else 0,
                    }
                )
        return rows

    def clone(self, source: str, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} is not a valid name", "use up to 64 letters, digits, -, _ and .")
        with briefly_locked():
            original, declared = self.find(source)
            if name in self._declared or (_JAILS / name).exists():
                raise ClustertoolError(f"there is a jail {name} already", "choose another name")
            draft = _new_trash()
            if original.is_clone:
                _require_idle(original)
                run(
                    "cp", "-a", "--reflink=auto", original.folder / "changes", original.folder / "apps", draft
                )
            else:
                _make_changes(draft)
                _make_apps(draft, declared)
            Instance(name, original.origin, original.image, time.time(), self._caller.account.pw_uid).save(
                draft
            )
            draft.rename(_JAILS / name)

    def stand_on(self, name: str, image: str) -> None:
        """Gives a declared jail a tree that is here already. Its /opt/apps and its clones are kept."""
        declared = self.declared(name)
        instance = Instance(name, name, image, time.time())
        with briefly_locked():
            if (other := instances().get(name)) and other.is_clone:
                raise ClustertoolError(f"a clone has the name {name}", f"run `clustertool jail rm {name}`")
            instance.folder.mkdir(parents=True, exist_ok=True)
            _make_apps(instance.folder, declared)
            if not other or other.image != image:
                instance.save()

    def rebase(self, name: str, force: bool) -> None:
        """Moves a clone onto its jail's present tree. Changes made on another tree can't come along."""
        with briefly_locked():
            clone, _ = self.find(name)
            image = self.find(clone.origin)[0].image
            if image == clone.image and not force:
                return
            _require_idle(clone)
            if not force and run("find", clone.folder / "changes", "!", "-type", "d", "-print", "-quit"):
                raise ClustertoolError(
                    f"{name} would lose what was changed in it with --root",
                    "add --force; its /opt/apps and its binds are kept",
                )
            (clone.folder / "changes").rename(_new_trash() / "changes")
            _make_changes(clone.folder)
            clone._replace(image=image, made=time.time()).save()

    def remove(self, name: str, force: bool) -> None:
        with briefly_locked():
            found = instances()
            if name not in found:
                raise (
                    ClustertoolError(f"the jail {name} has no tree")
                    if name in self._declared
                    else self._unknown(name)
                )
            instance = found[name]
            self._require_owner(instance)
            if not instance.is_clone:
                self._caller.require_root(f"remove {name}, which is shared")
                if clones := [each.name for each in found.values() if each.is_clone and each.origin == name]:
                    raise ClustertoolError(f"{name} has clones: {', '.join(clones)}", "remove them first")
                if not force and any(instance.shared_apps.iterdir()):
                    raise ClustertoolError(
                        f"the /opt/apps of {name} is not empty", "add --force to delete it too"
                    )
            _require_idle(instance)
            instance.folder.rename(_new_trash() / name)

    def _owns(self, instance: Instance) -> bool:
        return self._caller.is_root or instance.owner in (None, self._caller.account.pw_uid)

    def _require_owner(self, instance: Instance) -> None:
        if not self._owns(instance):
            hint = f"make your own with `clustertool jail clone {instance.origin} NAME`"
            raise ClustertoolError(f"the clone {instance.name} belongs to {_user_name(instance.owner)}", hint)

    def _unknown(self, name: str) -> UsageError:
        return UsageError(
            f"no jail {name} is declared on {os.uname().nodename}", "see `clustertool jail list`"
        )


def tidy() -> None:
    """Deletes what was removed, and what killed sessions left. The caller is `changing_trees`."""
    with briefly_locked():
        wanted = {instance.image for instance in instances().values()}
        doomed = list(_TRASH.glob("*"))
    for folder in doomed:
        remove_tree(folder)
    trees.collect(wanted)


def _require_idle(instance: Instance) -> None:
    if pids := instance.sessions():
        hint = f"leave it first; root can end a session by killing {' '.join(map(str, pids))}"
        raise ClustertoolError(f"{instance.name} is in use", hint)


def _new_trash() -> Path:
    """Whatever is still here at the next `tidy` is deleted."""
    _TRASH.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(dir=_TRASH))


def _make_changes(folder: Path) -> None:
    (folder / "changes").mkdir()
    os.chown(folder / "changes", FIRST_ID, FIRST_ID)


def _make_apps(folder: Path, declared: Declared) -> None:
    apps = folder / "apps"
    apps.mkdir(exist_ok=True)
    os.chown(apps, FIRST_ID, group_id(declared))
    apps.chmod(0o2775)
    os.setxattr(apps, "system.posix_acl_default", _SHARED_ACL)


def _user_name(uid: int | None) -> str | None:
    try:
        return None if uid is None else pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
