"""The commands that come down to a shell command on each node: cexec, cexecs, crm, ckill and cshutdown."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import signal

from clustertool.c3 import reports
from clustertool.c3.job import Driver, Report, Run, any_failure, last_failure, over_ssh, perform
from clustertool.c3.relay import print_relay, relay, transport_line
from clustertool.c3.session import Session
from clustertool.c3.targets import choose_sections, describe, targets_of
from clustertool.errors import ClustertoolError
from clustertool.fanout.command import Command
from clustertool.fanout.link import Link
from clustertool.fanout.quoting import in_sh, quote_pattern
from clustertool.model.ranges import fold

# The kernel keeps 15 characters of a program's name, so a longer one is also sought in the command line.
_KILL = """
[ -n "$uid" ] || exit 1; echo "uid selected is $uid"; status=0;
for process in /proc/[0-9]*; do
  pid=${process#/proc/};
  { IFS= read -r program <"$process/comm"; } 2>/dev/null || continue;
  [ "$program" = "$short" ] && [ "$pid" != $$ ] && [ "$pid" != "$PPID" ] || continue;
  [ "$short" = "$name" ] || tr '\\0' '\\n' <"$process/cmdline" | sed -n '1,2{s,.*/,,;p;}' | grep -Fqxe "$name" || continue;
  grep -qs "^Uid:.$uid[^0-9]" "$process/status" || continue;
  kill -s "$signal" "$pid" || [ ! -e "$process" ] || status=1;
done; exit $status
"""  # noqa: E501


async def _run_everywhere(session: Session, command: str, question: str, report: Report) -> list[Run]:
    arguments = session.arguments
    targets = targets_of(session, await choose_sections(session))
    if not await session.confirm(f"{question} on {describe(targets)}"):
        return []
    if "dryrun" in arguments:
        for target in targets:
            if target.relays:
                print_relay(session, target, arguments.operands)
            else:
                session.print(transport_line(session, target, command))
        return []
    is_cexec = arguments.name in ("cexec", "cexecs")
    merge = is_cexec and "json" not in arguments
    has_input = is_cexec and session.has_input

    async def work(run: Run, link: Link) -> int:
        stdin = session.input() if has_input else None
        if run.target.relays:
            return await relay(session, run, link, arguments.operands, merge, stdin)
        room = run.stdout.room
        return await Command(link, command, run.receive, sudo=session.sudo, merge=merge, room=room).run(stdin)

    driver: Driver = over_ssh(session, work)
    if {"via", "module", "gateways"} & arguments.options.keys():
        from clustertool.c3 import elsewhere

        if has_input and "module" not in arguments:
            raise ClustertoolError("stdin cannot be sent through Ansible or gateways", "add --no-stdin")
        if "gateways" in arguments:
            driver = await elsewhere.through_gateways(session, command, merge)
        else:
            driver = elsewhere.ansible_command(session, command, merge)
    return await perform(session, targets, driver, reports.as_json if "json" in arguments else report)


async def cexec(session: Session) -> int:
    arguments = session.arguments
    command = " ".join(arguments.operands)
    if "module" in arguments:
        if command:
            raise ClustertoolError("--module takes its arguments from --args, and no command")
        command = f"{arguments.value('module')} {arguments.value('args') or ''}"
    elif "args" in arguments:
        raise ClustertoolError("--args needs --module")
    if not command.strip():
        raise ClustertoolError("no command was given", f"see {arguments.name} --help")
    report: Report = reports.banners
    if "fold" in arguments or "diff" in arguments:
        from clustertool.c3 import folding

        report = folding.folded if "fold" in arguments else folding.differences
    elif "stream" in arguments or "pipe" in arguments:
        report = reports.streamed if "stream" in arguments else reports.piped
    return any_failure(await _run_everywhere(session, command, f"execute {command!r}", report))


cexecs = cexec


def _reaches_root(pattern: str) -> bool:
    # A relative path starts in a home directory, which may lie just below /.
    path = posixpath.normpath(posixpath.join("/home", re.sub(r"^~[^/]*", ".", pattern)))
    return not re.sub(r"\[[^/]*\]|[/*?.]", "", path)


async def crm(session: Session) -> int:
    arguments = session.arguments
    if not arguments.operands or not all(pattern.strip() for pattern in arguments.operands):
        raise ClustertoolError("no file was named, or a name is empty", "is a shell variable unset?")
    for pattern in arguments.operands:
        if _reaches_root(pattern):
            raise ClustertoolError(f"refusing to remove {pattern}: it is / or everything in it")
    flags = [
        flag for key, flag in (("recursive", "-r"), ("verbose", "-v"), ("force", "-f")) if key in arguments
    ]
    command = in_sh(" ".join(["rm", *flags, "--", *map(quote_pattern, arguments.operands)]))
    runs = await _run_everywhere(session, command, f"delete {shlex.join(arguments.operands)}", reports.plain)
    return last_failure(runs) if "head" in arguments else any_failure(runs)


def _signal_name(given: str) -> str:
    names = {name[3:]: int(number) for name, number in signal.Signals.__members__.items()}
    wanted = given.upper().removeprefix("-").removeprefix("SIG")
    for name, number in {**names, "0": 0}.items():
        if wanted in (name, str(number)):
            return name
    raise ClustertoolError(f"there is no signal {given!r}", "give a name such as KILL, or its number")


async def ckill(session: Session) -> int:
    arguments = session.arguments
    if len(arguments.operands) != 1 or not (name := posixpath.basename(arguments.operands[0])):
        raise ClustertoolError("name exactly one program", "see ckill --help")
    user, signal_name = arguments.value("user"), _signal_name(arguments.value("signal") or "TERM")
    if user and os.geteuid() != 0 and not session.sudo:
        raise ClustertoolError("only root may use -u", "add --sudo")
    uid = "'.*'" if user == "ALL" else f"$(id -u -- {shlex.quote(user)})" if user else "${SUDO_UID:-$(id -u)}"
    short = os.fsdecode(os.fsencode(name)[:15])
    settings = f"name={shlex.quote(name)} short={shlex.quote(short)} signal={signal_name} uid={uid};"
    command = in_sh(" ".join([settings, *_KILL.split()]))
    return last_failure(
        await _run_everywhere(session, command, f"send {signal_name} to {name}", reports.plain)
    )


async def cshutdown(session: Session) -> int:
    arguments, operands = session.arguments, session.arguments.operands
    if "onreboot" in arguments:
        raise ClustertoolError("--onreboot chooses a LILO label, and LILO is not supported")
    if not (arguments.definitions or {"nodes", "all", "head"} & arguments.options.keys()):
        raise ClustertoolError("say which nodes to shut down", "use -w NODES, :0-3, CLUSTER: or --all")
    if len(operands) < 2 or operands[0] != "t" or not re.fullmatch(r"[0-9]+", operands[1]):
        raise ClustertoolError("the time is missing: write `t MINUTES`, such as `t 0` for now")
    flags = [
        word
        for key, (value, *_) in arguments.options.items()
        if key[0] == "-"
        for word in (key, value)
        if word
    ]
    message = ["--", " ".join(operands[2:])] if operands[2:] else []
    # With -c, shutdown takes no time, and would broadcast it as the message.
    words = ["shutdown", *flags, *([] if "-c" in arguments else [f"+{operands[1]}"]), *message]
    command = in_sh(f"PATH=/usr/local/sbin:/usr/sbin:/sbin:$PATH {shlex.join(words)}")
    runs = await _run_everywhere(session, command, shlex.join(words), reports.plain)
    accepted = [run.target.name for run in runs if run.outcome.status == 0 and not run.target.relays]
    if accepted and "json" not in arguments:
        session.print(f"{fold(accepted)}: accepted {shlex.join(words)}")
    return any_failure(runs)
