"""The chroot in which users' sessions run on a broker: the switchboard, and just enough Python for it.

ForceCommand would not do. sshd runs it through the user's shell, which first runs the user's startup files,
and it overrides the command to which an authorized key is restricted.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clustertool.logins.programs import output_of

_SWITCHBOARD = Path(__file__).with_name("switchboard.py")
_USUAL_SHELLS = [
    f"{folder}/{name}"
    for folder in ("/bin", "/usr/bin")
    for name in ("sh", "bash", "csh", "dash", "fish", "ksh", "tcsh", "zsh")
]
_NO_SHELLS = ("nologin", "false")
# By os.py Python finds its library.
_LIST_MODULES = f"""
exec(open({str(_SWITCHBOARD)!r}).read(), {{"__name__": "switchboard"}})
import encodings.ascii, encodings.latin_1, sys
for module in list(sys.modules.values()):
    print(getattr(module, "__file__", ""), getattr(module, "__cached__", ""), sep="\\n")
print({os.__file__!r})
"""


def furnish(lobby: Path, more_shells: Iterable[str]) -> None:
    """Files are replaced, never rewritten, since the sessions of an earlier broker may be running them."""
    python = os.path.realpath(sys.executable)
    listed = output_of(python, "-IS", "-c", _LIST_MODULES, what="listing Python's files").splitlines()
    modules = [path for path in listed if os.path.isfile(path)]
    linked = output_of("ldd", python, *(path for path in modules if path.endswith(".so")), what="ldd")
    for path in {python, *modules, *re.findall(r"(/\S+) \(0x", linked)}:
        shutil.copy2(path, lobby / ".new")
        _put(lobby, path)
    (lobby / Path(os.__file__).parent.relative_to("/") / "lib-dynload").mkdir(exist_ok=True)
    for shell in _shells(more_shells):
        (lobby / ".new").write_text(f"#!{python} -IS\n{_SWITCHBOARD.read_text('utf-8')}", "utf-8")
        (lobby / ".new").chmod(0o755)
        _put(lobby, shell)


def _put(lobby: Path, path: str) -> None:
    destination = lobby / os.path.normpath(path).lstrip("/")
    destination.parent.mkdir(parents=True, exist_ok=True)
    (lobby / ".new").replace(destination)


def _shells(more: Iterable[str]) -> set[str]:
    shells = {*_USUAL_SHELLS, *more}
    with suppress(FileNotFoundError):
        shells.update(re.findall(r"^/\S+", Path("/etc/shells").read_text("utf-8"), re.MULTILINE))
    return {shell for shell in shells if os.path.basename(shell) not in _NO_SHELLS}
