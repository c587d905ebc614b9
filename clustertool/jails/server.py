"""The part that runs as root. sudo lets every member start it with any argument, so it trusts none of them.

The argument is a JSON request. Files come on stdin, and never by name: root opens nothing for a member.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from clustertool.errors import ClustertoolError, UsageError
from clustertool.jails import session, store, trees
from clustertool.jails.caller import Caller, find_caller
from clustertool.jails.settings import FORMAT, Settings, load_settings
from clustertool.node.failure import Failure

_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}


class Server:
    """Each public method is a request."""

    def __init__(self, settings: Settings, caller: Caller) -> None:
        self._settings = settings
        self._caller = caller
        self._store = store.Store(settings, caller)

    def jails(self) -> Any:
        with store.briefly_locked():
            return self._store.describe()

    def enter(self, name: str, **request: Any) -> None:
        sys.exit(session.enter(self._store, self._caller, name, session.Request(**request)))

    def clone(self, source: str, name: str) -> None:
        self._store.clone(source, name)

    def remove(self, name: str, force: bool) -> None:
        with store.changing_trees():
            self._store.remove(name, force)
            store.tidy()

    def refresh(self, name: str, force: bool) -> str:
        """Mends a jail from the image that is here; a clone also moves to its jail's image."""
        with store.changing_trees():
            if self._store.find(name)[0].is_clone:
                self._store.rebase(name, force)
            image = self._store.find(name)[0].image
            if trees.damage(image):
                trees.unpack(image)
            store.tidy()
        return image

    def has_image(self, image: str) -> bool:
        self._caller.require_root("send an image")
        return trees.has_image(image)

    def take_image(self, name: str, image: str, size: int | None) -> None:
        self._caller.require_root("send an image")
        self._store.declared(name)
        with store.changing_trees():
            if size is not None:
                trees.receive_image(image, sys.stdin.buffer, size)
            if trees.damage(image):
                trees.unpack(image)
            self._store.stand_on(name, image)
            store.tidy()

    def publish(self, sizes: list[tuple[str, int]], jail: str | None, force: bool) -> Any:
        return self._publisher().publish(sizes, sys.stdin.buffer, jail, force)

    def unpublish(self, names: list[str], force: bool) -> Any:
        return self._publisher().remove(names, force)

    def published(self) -> Any:
        return self._publisher().describe()

    def _publisher(self) -> Any:
        from clustertool.jails.publishing import Publisher

        return Publisher(self._settings, self._caller)


def main() -> None:
    sudo_uid = int(os.environ.get("SUDO_UID", os.getuid()))
    os.environ.clear()
    os.environ.update(_ENVIRONMENT)
    os.umask(0o022)
    os.chdir("/")
    try:
        print(json.dumps(_answer(sudo_uid)))
    except (ClustertoolError, OSError) as error:
        print(Failure.describe(error), file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
    except KeyboardInterrupt:
        sys.exit(130)


def _answer(sudo_uid: int) -> Any:
    try:
        version, acting_as, verb, arguments = json.loads(sys.argv[1])
        method = {name: each for name, each in vars(Server).items() if name[0] != "_"}[verb]
    except (IndexError, KeyError, TypeError, ValueError):
        raise UsageError("this is no request that the node knows", "use `clustertool jail`") from None
    if version != FORMAT:
        raise ClustertoolError(f"{os.uname().nodename} has another version of clustertool", "deploy first")
    return method(Server(load_settings(), find_caller(sudo_uid, acting_as)), **arguments)
