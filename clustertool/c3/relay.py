"""Remote and indirect clusters: the same command is run again on their head node."""

from __future__ import annotations

import shlex
from collections.abc import AsyncIterator, Sequence

from clustertool.c3.job import Run
from clustertool.c3.session import Session
from clustertool.c3.targets import Target, describe
from clustertool.errors import ClustertoolError
from clustertool.fanout.command import Command
from clustertool.fanout.link import Link
from clustertool.fanout.quoting import in_sh

MAX_HOPS = 4
_SETTLED_HERE = {"nodes", "all", "ask", "dryrun", "json", "file", "lab", "gateways"}
_SETTLED_HERE |= {"list", "pushlist", "nolocal", "progress", "no_stdin"}


def relay_command(session: Session, target: Target, operands: Sequence[str]) -> str:
    arguments, section = session.arguments, target.section
    hops = len(session.environment.get("C3_HOPS", ""))
    if hops >= MAX_HOPS:
        raise ClustertoolError(
            f"cluster {target.cluster} is more than {MAX_HOPS} heads away; is there a loop?"
        )
    words = [
        word
        for key, values in arguments.options.items()
        if key not in _SETTLED_HERE
        for value in values
        for word in (arguments.spelt[key], value)
        if word
    ]
    positions = section.spelt_runs() if section.cluster.external is None else ""
    words += [f"{section.user}@:{positions}" if section.user else f":{positions}", "--", *operands]
    folder = session.environment.get("C3_PATH")
    program = shlex.quote(f"{folder}/{arguments.name}" if folder else arguments.name)
    start = f'C3_HOPS={"x" * (hops + 1)} PATH="$PATH:/usr/local/bin:/opt/c3-5" {program}'
    if session.environment.get("C3_VERBOSE"):
        start = f"C3_VERBOSE=1 {start}"
    if section.cluster.external is None:
        return in_sh(f"{start} {shlex.join(words)}")
    # A direct cluster is described here, so its head is handed the nodes that were chosen.
    lines = f'"cluster {target.cluster} {{" "$(uname -n)" {" ".join(section.online())} "}}"'
    return in_sh(
        f"""conf=$(mktemp) || exit; trap 'rm -f "$conf"' EXIT; trap 'exit 143' TERM; """
        f'printf "%s\\n" {lines} >"$conf" && {start} -f "$conf" {shlex.join(words)}'
    )


def transport_line(session: Session, target: Target, command: str) -> str:
    route = session.links.route(target.host)
    program = session.environment.get("C3_RSH") or "ssh"
    return f"{program} -l {route.user} {target.name} {shlex.quote(command)}"


def print_relay(session: Session, target: Target, operands: Sequence[str]) -> None:
    """For a dry run."""
    session.print(f"# on {describe([target])}:")
    session.print(transport_line(session, target, relay_command(session, target, operands)))


async def relay(
    session: Session,
    run: Run,
    link: Link,
    operands: Sequence[str],
    merge: bool = False,
    stdin: AsyncIterator[bytes] | None = None,
) -> int:
    text = relay_command(session, run.target, operands)
    return await Command(link, text, run.receive, merge=merge, room=run.stdout.room).run(stdin)
