"""Hands a command to Ansible or to ClusterShell's gateways. Each runs in a worker process of its own."""

from __future__ import annotations

import asyncio
import contextlib
import importlib.util
import json
import marshal
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from clustertool.c3.job import Driver, Run
from clustertool.c3.session import Session
from clustertool.c3.targets import resolve_names
from clustertool.errors import ClustertoolError
from clustertool.fanout import wire
from clustertool.fanout.each import Outcome
from clustertool.fanout.quoting import in_sh

_GRACE_SECONDS = 5


def _in_worker(session: Session, module: str, job: dict[str, Any]) -> Driver:
    async def drive(runs: list[Run]) -> None:
        by_name = {run.target.name: run for run in runs}
        if len(by_name) < len(runs) or any(run.target.relays for run in runs):
            raise ClustertoolError("Ansible and gateways take each node once, and only from local clusters")
        job["hosts"] = {name: run.target.host.plain() for name, run in by_name.items()}
        job.update({key: getattr(session, key) for key in ("sudo", "timeout", "connect_timeout", "fanout")})
        for run in runs:
            run.outcome = Outcome(None, "no result came back")
        program = f"import sys; sys.path.append(sys.argv[1]); from {module} import work; work()"
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-c", program, wire.IMPORT_PATH),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=session.directory,
            env=session.environment,
            start_new_session=True,
        )
        assert worker.stdin
        assert worker.stdout
        worker.stdin.write(marshal.dumps(job))
        worker.stdin.close()
        try:
            await _follow(worker.stdout, by_name)
        except BaseException:
            # Only the worker, which passes it on: a second SIGINT would cut Ansible's clean-up short.
            with contextlib.suppress(ProcessLookupError):
                worker.send_signal(signal.SIGINT)
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(worker.communicate(), _GRACE_SECONDS)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            raise
        if await worker.wait():
            raise ClustertoolError(f"{module} failed", f"see {wire.runtime_directory()}/holder.log")

    return drive


async def _follow(messages: asyncio.StreamReader, runs: dict[str, Run]) -> None:
    with contextlib.suppress(asyncio.IncompleteReadError):
        while True:
            size = int.from_bytes(await messages.readexactly(wire.HEADER), "big")
            kind, name, *fields = marshal.loads(await messages.readexactly(size))
            if kind == "error":
                raise ClustertoolError(*fields)
            if kind == "output":
                runs[name].receive(*fields)
            else:
                runs[name].finish(Outcome(*fields))


async def through_gateways(session: Session, command: str, merge: bool) -> Driver:
    names = await resolve_names(session, session.arguments.options["gateways"][0], with_heads=True)
    if not names:
        raise ClustertoolError("--gateways selects no node")
    routes = {name: session.links.route(session.inventory.host(name, None)) for name in sorted(names)}
    job = {
        "command": f"sudo -n {in_sh(command)}" if session.sudo else command,
        "merge": merge,
        "gateways": {name: [*route.ssh_options(), "-l", route.user] for name, route in routes.items()},
    }
    return _in_worker(session, "clustertool.c3.via_gateways", job)


def _ansible(session: Session, tasks: list[dict[str, Any]], texts: list[str], merge: bool = False) -> Driver:
    """Tasks refer to the user's text as `c3_text[N]`, so that Ansible does not template it."""
    if session.arguments.value("via") not in (None, "ansible"):
        raise ClustertoolError("--via takes only `ansible`")
    if not importlib.util.find_spec("clustertool.deploy"):
        raise ClustertoolError("Ansible is used only where the whole of clustertool is installed")
    job = {"tasks": tasks, "texts": texts, "merge": merge, "directory": session.directory}
    return _in_worker(session, "clustertool.c3.via_ansible", job)


def ansible_command(session: Session, command: str, merge: bool) -> Driver:
    if module := session.arguments.value("module"):
        text = session.arguments.value("args") or ""
        try:
            return _ansible(
                session, [{module: json.loads(text) if text.startswith("{") else text}], [], merge
            )
        except ValueError as error:
            raise ClustertoolError(f"--args is not valid JSON: {error}") from None
    task = {"ansible.builtin.shell": {"cmd": "{{ c3_text[0] }}"}}
    return _ansible(session, [task], [f"exec 2>&1; {command}" if merge else command], merge)


def ansible_copy(session: Session, copies: Sequence[tuple[list[str], str]]) -> Driver:
    if unsupported := {"blind", "delete", "exclude", "nolocal"} & session.arguments.options.keys():
        raise ClustertoolError(f"Ansible's copy has nothing like {session.arguments.spelt[min(unsupported)]}")
    tasks: list[dict[str, Any]] = []
    texts: list[str] = []
    for sources, target in copies:
        for source in sources:
            places = {
                "src": f"{{{{ c3_text[{len(texts)}] }}}}",
                "dest": f"{{{{ c3_text[{len(texts) + 1}] }}}}",
            }
            tasks.append({"ansible.builtin.copy": {**places, "mode": "preserve", "local_follow": False}})
            texts += [source, os.path.join(target, "") if sources[1:] else target]
    return _ansible(session, tasks, texts)
