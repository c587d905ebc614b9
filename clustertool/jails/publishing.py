"""Who may publish what, and when."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO

from clustertool.errors import ClustertoolError, UsageError
from clustertool.jails import usage
from clustertool.jails.caller import Caller, group_id
from clustertool.jails.paths import run
from clustertool.jails.payload import Rpm, read_rpm
from clustertool.jails.production import Published, open_production, published_in
from clustertool.jails.settings import APPS, Declared, Settings
from clustertool.jails.store import Store

_UPDATE_CACHE = "/usr/local/sbin/update-module-cache"
_CHUNK = 1 << 20

_WHO = "the jail's `publishers` in cluster.yml says who may; by default, its admins"


class Publisher:
    def __init__(self, settings: Settings, caller: Caller) -> None:
        self._settings = settings
        self._caller = caller
        self._top = Path(APPS).resolve()

    def publish(
        self, sizes: list[tuple[str, int]], stream: BinaryIO, jail: str | None, force: bool
    ) -> list[str]:
        """The RPMs follow each other in `stream`. Nothing changes unless all of them can be installed."""
        if not any(map(self._caller.may_publish, self._settings.jails.values())):
            raise ClustertoolError(f"{self._caller.account.pw_name} may publish from no jail", _WHO)
        with open_production(self._top) as production:
            rpms = [_receive(label, size, stream, production.stage) for label, size in sizes]
            if len({rpm.package for rpm in rpms}) < len(rpms):
                raise UsageError(
                    "two of these RPMs are the same package and version", "name one release of each"
                )
            declared = self._publishing_jail(_jail_of(rpms, jail))
            old = production.packages
            fresh = [
                rpm
                for rpm in rpms
                if force or rpm.package not in old or old[rpm.package].digest != rpm.digest
            ]
            replaced = [old[rpm.package] for rpm in fresh if rpm.package in old]
            for package in replaced:
                if package.jail != declared.name:
                    hint = (
                        f"a member of that jail can run `clustertool jail publish --remove {package.package}`"
                    )
                    raise ClustertoolError(
                        f"{package.package} was published from the jail {package.jail}", hint
                    )
            production.check_room({rpm.package: rpm.payload for rpm in fresh}, declared.name)
            self._require_unused(replaced, force)
            verbs = {rpm.package: "Replaced" if rpm.package in old else "Published" for rpm in fresh}
            readers = group_id(declared) if declared.restricted else None
            production.install([(self._record(rpm, declared), rpm.payload) for rpm in fresh], readers)
        _update_module_cache()
        return [f"{verbs.get(rpm.package, 'Already published:')} {rpm.package}-{rpm.release}" for rpm in rpms]

    def remove(self, names: list[str], force: bool) -> list[str]:
        with open_production(self._top) as production:
            visible = [each for each in production.packages.values() if self._may_see(each)]
            packages = list({each.package: each for name in names for each in _named(name, visible)}.values())
            if not self._caller.is_root:
                for package in packages:
                    self._publishing_jail(package.jail)
            self._require_unused(packages, force)
            for package in packages:
                production.remove(package)
        _update_module_cache()
        return [f"Removed {package.package}-{package.release}" for package in packages]

    def describe(self) -> list[dict[str, Any]]:
        return [
            {key: getattr(each, key) for key in ("package", "release", "jail", "by", "time")}
            | {"complete": bool(each.digest)}
            for each in published_in(self._top)
            if self._may_see(each)
        ]

    def _may_see(self, package: Published) -> bool:
        jail = self._settings.jails.get(package.jail)
        return not package.restricted or self._caller.is_root or bool(jail and self._caller.may_use(jail))

    def _publishing_jail(self, name: str) -> Declared:
        declared = Store(self._settings, self._caller).declared(name)
        if not self._caller.may_publish(declared):
            raise ClustertoolError(f"{self._caller.account.pw_name} may not publish from {name}", _WHO)
        return declared

    def _record(self, rpm: Rpm, jail: Declared) -> Published:
        by = self._caller.account.pw_name
        return Published(
            rpm.package, rpm.release, rpm.digest, jail.name, jail.restricted, by, time.time(), [], []
        )

    def _require_unused(self, packages: list[Published], force: bool) -> None:
        if force or not packages or not self._settings.has_slurm:
            return
        names = ", ".join(package.package for package in packages)
        try:
            jobs = usage.jobs_using({path for each in packages for path in each.signs_of_use()})
        except ClustertoolError as error:
            raise ClustertoolError(
                f"nothing was changed, since it is unknown whether jobs use {names}: {error.message}",
                "try again, or add --force",
            ) from None
        if jobs:
            more = [f"and {len(jobs) - 10} more"] if len(jobs) > 10 else []
            raise ClustertoolError(
                "\n  ".join([f"nothing was changed, since running jobs use {names}:", *jobs[:10], *more]),
                "wait for them, publish under a new version, or add --force",
            )


def _receive(label: str, size: int, stream: BinaryIO, stage: Path) -> Rpm:
    with tempfile.TemporaryFile(dir="/var/tmp") as file:
        while file.tell() < size:
            if not file.write(stream.read(min(_CHUNK, size - file.tell()))):
                raise ClustertoolError(f"only a part of {label} arrived", "try again")
        file.flush()
        os.fchmod(file.fileno(), 0o444)  # It has no name, so only the parser can open it.
        return read_rpm(label, file, stage)


def _jail_of(rpms: list[Rpm], named: str | None) -> str:
    """Going by where they were built keeps a restricted package from being published openly by a slip."""
    jails = {rpm.built_in or named or "" for rpm in rpms}
    if "" in jails:
        raise UsageError(
            "an RPM does not say which jail built it", "name the jail to publish from with --jail"
        )
    if len(jails | {named} - {None}) > 1:
        built = " and ".join(sorted({rpm.built_in for rpm in rpms if rpm.built_in}))
        raise UsageError(f"these RPMs were built in {built}", "publish each from the jail that built it")
    return jails.pop()


def _named(name: str, packages: list[Published]) -> list[Published]:
    """NAME-VERSION also stands for its two halves, NAME-package-VERSION and NAME-modulefile-VERSION."""
    base, _, version = name.rpartition("-")
    spellings = (f"{base}-modulefile-{version}", f"{base}-package-{version}", name)
    found = [
        each
        for spelling in spellings
        for each in packages
        if spelling in (each.package, f"{each.package}-{each.release}")
    ]
    if not found:
        raise UsageError(f"no package {name} is published", "see `clustertool jail list --published`")
    return found


def _update_module_cache() -> None:
    if os.path.exists(_UPDATE_CACHE):
        try:
            run(_UPDATE_CACHE)
        except ClustertoolError as error:
            raise ClustertoolError(
                f"{APPS} was changed, but the module cache was not: {error.message}"
            ) from None
