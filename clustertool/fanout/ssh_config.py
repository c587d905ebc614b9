"""What OpenSSH's configuration says about a host.

`ssh -G` is the authority, but a process per host costs as much as the handshake. So Host and Include
are read here, once for all hosts, and ssh is asked only if the files use Match or canonical names.
"""

from __future__ import annotations

import glob
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from clustertool.errors import ClustertoolError

Settings = dict[str, list[str]]  # lower-case keyword: arguments

SYSTEM_FILE = "/etc/ssh/ssh_config"
MAX_INCLUDE_DEPTH = 16
_CUMULATIVE = {"identityfile", "certificatefile", "sendenv"}
_VERBATIM = {"proxycommand", "knownhostscommand", "localcommand", "remotecommand"}
_RIVALS = {"proxycommand": "proxyjump", "proxyjump": "proxycommand"}
_LINE = re.compile(r"(\w+)(?:\s*=\s*|\s+)(.+)")
_OLD_STYLE_JUMP = re.compile(
    r"ssh (?:-q )?(?:-F (?P<config>'[^']*'|[^\s'\"\\]+) )?-W (?P<target>\S+) (?P<hop>\w[\w.@-]*)"
)


class _Block(NamedTuple):
    conditions: tuple[list[str], ...]  # the patterns of this Host line, and of those around its Include
    lines: list[tuple[str, list[str]]]


def matches(name: str, patterns: Iterable[str]) -> bool:
    found = False
    for pattern in patterns:
        if fnmatchcase(name, pattern.removeprefix("!").replace("[", "[[]")):
            if pattern.startswith("!"):
                return False
            found = True
    return found


def proxy_of(settings: Settings, keyword: str) -> str | None:
    value = settings.get(keyword, ["none"])[0]
    return None if value.lower() == "none" else value


def says_how_to_reach(name: str, settings: Settings) -> bool:
    renamed = settings.get("hostname", [name])[0].lower() != name.lower()
    return renamed or any(proxy_of(settings, keyword) for keyword in _RIVALS)


class SshConfig:
    def __init__(self, path: str | None, environment: Mapping[str, str]) -> None:
        self.path = path = os.path.join(environment.get("PWD", ""), path) if path else None
        self.home = environment.get("HOME") or os.path.expanduser("~")
        self.files: list[str] = []  # all that was read or looked for
        self.sent_variables: set[str] = set()  # every SendEnv pattern, whatever its host
        self._environment = environment
        self._needs_ssh = False
        self._blocks: list[_Block] = []
        if path and not os.path.exists(path):
            raise ClustertoolError(f"{path}: no such ssh config file")
        self._read(path or f"{self.home}/.ssh/config", f"{self.home}/.ssh", (), 0)
        if not path:
            self._read(SYSTEM_FILE, os.path.dirname(SYSTEM_FILE), (), 0)
        # Blocks for plain names are indexed, so that a block per node does not cost nodes x nodes.
        self._named: dict[str, list[int]] = {}
        self._general: list[int] = []
        for index, block in enumerate(self._blocks):
            if block.conditions and not re.search(r"[*?!]", "".join(block.conditions[-1])):
                for name in set(block.conditions[-1]):
                    self._named.setdefault(name, []).append(index)
            elif block.lines:
                self._general.append(index)

    def expand_home(self, path: str) -> str:
        return self.home + path[1:] if path.startswith("~/") else os.path.expanduser(path)

    def settings(self, name: str, user: str | None = None) -> Settings:
        if self._needs_ssh:
            return self._with_shared_jump(name, self._ask_ssh(name, user))
        settings: Settings = {"user": [user]} if user else {}
        for index in sorted(self._general + self._named.get(name, [])):
            block = self._blocks[index]
            if all(matches(name, patterns) for patterns in block.conditions):
                for keyword, arguments in block.lines:
                    if keyword in _CUMULATIVE:
                        settings.setdefault(keyword, []).extend(arguments)
                    elif _RIVALS.get(keyword) not in settings:
                        settings.setdefault(keyword, arguments)
        if "hostname" in settings:
            settings["hostname"] = [settings["hostname"][0].replace("%h", name).replace("%%", "%")]
        return self._with_shared_jump(name, settings)

    def _with_shared_jump(self, name: str, settings: Settings) -> Settings:
        """`ProxyCommand ssh -W %h:%p HOP` is ProxyJump spelt the old way, so HOP can be shared."""
        command = settings.get("proxycommand", [""])[0]
        parts = _OLD_STYLE_JUMP.fullmatch(command)
        if parts and self._is_this_file(parts["config"]):
            target = f"{settings.get('hostname', [name])[0]}:{settings.get('port', ['22'])[0]}"
            if parts["target"] in ("%h:%p", target):
                del settings["proxycommand"]
                settings["proxyjump"] = [parts["hop"]]
        return settings

    def _is_this_file(self, quoted: str | None) -> bool:
        if quoted and self.path:
            return os.path.realpath(quoted.strip("'")) == os.path.realpath(self.path)
        return not quoted and not self.path

    def _read(self, path: str, base: str, outer: tuple[list[str], ...], depth: int) -> None:
        self.files.append(path)
        if depth > MAX_INCLUDE_DEPTH:
            raise ClustertoolError(f"{path}: Include is nested more than {MAX_INCLUDE_DEPTH} deep")
        if not os.path.isfile(path):
            return
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = [line.strip() for line in file]
        conditions = outer
        self._blocks.append(_Block(conditions, []))
        for number, line in enumerate(lines, 1):
            if not line or line.startswith("#"):
                continue
            keyword, arguments = _split(line, f"{path}:{number}")
            if keyword == "include":
                for pattern in arguments:
                    pattern = os.path.join(base, self.expand_home(pattern))
                    self.files.append(os.path.dirname(pattern) if glob.has_magic(pattern) else pattern)
                    for included in sorted(glob.glob(pattern)):
                        self._read(included, base, conditions, depth + 1)
            elif keyword in ("host", "match"):
                self._needs_ssh |= keyword == "match"
                conditions = (*outer, arguments)
            else:
                self._needs_ssh |= keyword == "canonicalizehostname" and arguments != ["no"]
                if keyword == "sendenv":
                    self.sent_variables.update(arguments)
                self._blocks[-1].lines.append((keyword, arguments))
                continue
            self._blocks.append(_Block(conditions, []))

    def _ask_ssh(self, name: str, user: str | None) -> Settings:
        options = [*(["-F", self.path] if self.path else []), *(["-l", user] if user else [])]
        answer = subprocess.run(
            ["ssh", "-G", *options, "--", name],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=self._environment,
        )
        if answer.returncode:
            raise ClustertoolError(f"ssh -G {name}: {answer.stderr.strip()}")
        settings: Settings = {}
        for line in answer.stdout.splitlines():
            keyword, _, value = line.partition(" ")
            settings.setdefault(keyword, []).extend(value.split() if "hostsfile" in keyword else [value])
        return settings


def _split(line: str, place: str) -> tuple[str, list[str]]:
    parts = _LINE.fullmatch(line)
    if not parts:
        raise ClustertoolError(f"{place}: expected a keyword and its value")
    keyword, rest = parts[1].lower(), parts[2]
    if keyword in _VERBATIM:
        return keyword, [rest]
    rest = re.sub(r"""("[^"]*"|'[^']*')|(?:^|\s)#.*""", r"\1", rest)
    try:
        arguments = shlex.split(rest) if re.search(r"""["'\\]""", rest) else rest.split()
    except ValueError as error:
        raise ClustertoolError(f"{place}: {str(error).lower()}") from None
    if not arguments:
        raise ClustertoolError(f"{place}: {parts[1]} has no value")
    return keyword, arguments
