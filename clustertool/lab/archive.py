"""Debian's archive, read with a private apt that shares only mirror and proxy with the host's."""

import os
import re
import shutil
import time
from collections.abc import Collection
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.lab.host import Report, make_shared_folder, run, write_if_changed
from clustertool.lab.recipe import Recipe, digest

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
INDEX_LIFETIME = 24 * 3600


def host_mirror(label: str, variable: str, default: str) -> str:
    if os.environ.get(variable):
        return os.environ[variable]
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", f"Label: {label}")
    return next((uri for uri in mirrors.split() if not uri.startswith("cdrom:")), default)


def field(stanza: str, name: str) -> str:
    match = re.search(rf"^{name}: *(.*)$", stanza, re.MULTILINE)
    return match[1] if match else ""


class Archive:
    """The caller holds the cache's lock."""

    def __init__(self, recipe: Recipe, report: Report) -> None:
        self.recipe = recipe
        self.report = report
        self.root = recipe.cache / "apt"
        self.updated = self.root / "updated"

    def fetch(self, packages: Collection[str], site_index: Path) -> list[str]:
        """Puts the packages and all they need in the pool; returns the index entries of Debian's."""
        self._configure()
        if self.updated.exists() and time.time() - self.updated.stat().st_mtime < INDEX_LIFETIME:
            try:
                return self._fetch(packages, site_index)
            except ClustertoolError:
                pass  # The mirror may have moved on since the index was read.
        self.report(f"Reading the package index of {self.recipe.os}")
        try:
            self._apt("apt-get", "update", "--error-on=any")
        except ClustertoolError as error:
            if not self.updated.exists():
                raise ClustertoolError(
                    f"cannot read Debian's package index: {error.message}",
                    "set CLUSTERTOOL_MIRROR and CLUSTERTOOL_SECURITY_MIRROR to mirrors within reach; "
                    "for a missing key, upgrade debian-archive-keyring",
                ) from None
            self.report("The mirror is out of reach; using the cached index")
        else:
            shutil.rmtree(self.root / "answers", ignore_errors=True)
            self.updated.touch()
        return self._fetch(packages, site_index)

    def _configure(self) -> None:
        if not KEYRING.exists():
            raise ClustertoolError(f"the lab needs {KEYRING}", "apt-get install debian-archive-keyring")
        for folder in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt"):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        make_shared_folder(self.recipe.pool)
        (self.root / "status").touch()
        settings = {
            "Dir": self.root,
            "Dir::State::status": self.root / "status",
            "Dir::Etc::netrc": "/etc/apt/auth.conf",
            "Dir::Etc::netrcparts": "/etc/apt/auth.conf.d",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            # Otherwise a name with a dot or a plus in it may be taken for a regular expression.
            "APT::Cmd::Pattern-Only": "true",
        }
        proxies = run("apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https")
        main = host_mirror("Debian", "CLUSTERTOOL_MIRROR", "http://deb.debian.org/debian")
        security = host_mirror(
            "Debian-Security", "CLUSTERTOOL_SECURITY_MIRROR", "http://deb.debian.org/debian-security"
        )
        self.root.chmod(0o700)  # A proxy's or mirror's address may hold a password.
        write_if_changed(
            self.root / "apt.conf",
            "".join(f'{key} "{value}";\n' for key, value in settings.items()) + proxies,
        )
        write_if_changed(
            self.root / "etc/apt/sources.list",
            f"deb [signed-by={KEYRING}] {main} {self.recipe.suite} main\n"
            f"deb [signed-by={KEYRING}] {security} {self.recipe.suite}-security main\n",
        )

    def _apt(self, *command: str | Path) -> str:
        return run(*command, env={"APT_CONFIG": str(self.root / "apt.conf")}, cwd=self.recipe.pool)

    def _fetch(self, packages: Collection[str], site_index: Path) -> list[str]:
        # Resolving takes seconds, and most labs ask for the same.
        answer = self.root / "answers" / digest(site_index.read_text("utf-8"), *sorted(packages))
        if not answer.exists():
            versions = self._resolve(packages, site_index)
            answer.parent.mkdir(exist_ok=True)
            write_if_changed(answer, self._apt("apt-cache", "show", "--", *versions))
        entries = {}
        for stanza in answer.read_text("utf-8").strip().split("\n\n"):
            name, version, arch = (field(stanza, key) for key in ("Package", "Version", "Architecture"))
            filename = f"{name}_{version.replace(':', '%3a')}_{arch}.deb"
            entries[f"{name}={version}"] = (self.recipe.pool / filename, stanza)
        missing = [
            version
            for version, (file, stanza) in entries.items()
            if not file.exists() or file.stat().st_size != int(field(stanza, "Size"))
        ]
        if missing:
            self.report(f"Downloading {len(missing)} packages for {self.recipe.os}")
            self._apt("apt-get", "download", "--", *missing)
        return [
            stanza.replace(f"Filename: {field(stanza, 'Filename')}", f"Filename: pool/{file.name}")
            for file, stanza in entries.values()
        ]

    def _resolve(self, packages: Collection[str], site_index: Path) -> list[str]:
        """NAME=VERSION of everything that an empty machine would install from Debian."""
        site = site_index.read_text("utf-8").strip()
        options = ["--with-source", str(site_index)] if site else []
        try:
            steps = self._apt("apt-get", "install", "-qq", "-s", *options, "--", "?essential", *packages)
        except ClustertoolError as error:
            raise ClustertoolError(
                f"the lab cannot provide the packages for {self.recipe.os}: {error.message}",
                "check the names; for one that Debian lacks, put its .deb in packages/ beside cluster.yml",
            ) from None
        own = {(field(stanza, "Package"), field(stanza, "Version")) for stanza in site.split("\n\n")}
        chosen = set(re.findall(r"^Inst (\S+) \((\S+)", steps, re.MULTILINE))
        return sorted(f"{name}={version}" for name, version in chosen - own)
