"""Where a C3 command enters the holder."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from clustertool import __version__
from clustertool.c3.flags import COMMANDS, LISTING, SHELL, usage
from clustertool.c3.session import Session
from clustertool.errors import ClustertoolError
from clustertool.fanout.holder import Client

_MODULES = {
    **dict.fromkeys(SHELL.split(), "execute"),
    **dict.fromkeys(LISTING.split(), "listing"),
    "cpush": "push",
    "cget": "get",
    "cpushimage": "choosing",
}


async def serve(client: Client, request: tuple[Any, ...]) -> int:
    name, words = request[:2]
    if name not in COMMANDS:
        raise ClustertoolError(f"this program must be called as one of {', '.join(COMMANDS)}")
    with contextlib.closing(Session(client, request)) as session:
        if "help" in session.arguments or (not words and name != "clist"):
            session.write(usage(name).encode())
        elif "version" in session.arguments:
            session.print(__version__)
        else:
            module = importlib.import_module(f"clustertool.c3.{_MODULES[name]}")
            return int(await getattr(module, name)(session))
    return 0
