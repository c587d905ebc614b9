"""A forked process that runs pytest on its share of the nodes: pytest cannot run tests in threads.

It tells its parent what it collected, is told to connect, tells which nodes failed to answer, learns all
that did, and then sends results.
"""

from __future__ import annotations

import contextlib
import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
from multiprocessing.connection import Connection

import pytest

from clustertool.verify.backend import Backend
from clustertool.verify.connections import Connections
from clustertool.verify.plugin import Collected, Plugin
from clustertool.verify.results import Result
from clustertool.verify.scope import Scope

_OPTIONS = (
    *("-c", os.devnull, "--noconftest", "--import-mode=importlib", "--strict-markers"),
    *("-p", "no:cacheprovider", "-p", "no:stepwise", "-p", "no:faulthandler", "-p", "no:logging"),
    *("--capture=no", "--tb=no", "--color=no"),
    # A check that returns False instead of asserting would pass.
    *("-W", "ignore", "-W", "error::pytest.PytestReturnNotNoneWarning"),
)


def work(
    parent: Connection, scope: Scope, connections: Connections, nodes: list[str] | None, keyword: str
) -> None:
    _isolate()
    sys.path.append(str(scope.site_folder))
    Backend.install(connections)
    mine = set(nodes or [])
    selected = set(scope.selected)

    def wait_to_start(collected: Collected) -> None:
        parent.send(collected)
        parent.recv()
        others = [name for name in scope.involved if name not in selected] + scope.logins
        parent.send(connections.open_all([*(others if nodes is None else mine), *scope.witnesses]))
        connections.give_up_on(parent.recv())

    def publish(result: Result) -> None:
        with contextlib.suppress(OSError):  # With the parent gone, fixtures must still be torn down.
            parent.send(result)

    arguments = [*_OPTIONS, f"--rootdir={scope.site_folder if scope.site_folder.is_dir() else '/'}"]
    pytest.main([*arguments, f"-k={keyword}"], plugins=[Plugin(scope, nodes, wait_to_start, publish)])
    os._exit(0)  # A site's check may have left a thread.


def _isolate() -> None:
    """From the terminal's Ctrl-C, which would also end the ProxyCommands that cancelling a job needs."""
    os.setsid()
    signal.signal(signal.SIGINT, _interrupt_once)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_follow_parent, daemon=True).start()
    with open(os.devnull, "r+b") as nowhere:
        for stream in (0,) if os.environ.get("CLUSTERTOOL_DEBUG") else (0, 1, 2):
            os.dup2(nowhere.fileno(), stream)
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = True
    logging.getLogger("paramiko").addHandler(logging.NullHandler())
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
