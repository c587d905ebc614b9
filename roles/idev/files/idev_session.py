#!/usr/bin/python3 -IS
"""Carries the directory and environment of idev's caller to the job's nodes.

start               under salloc, where idev was typed: has each node save them, and becomes the shell's srun
shell COMMAND...    on the first node: runs the shell, and hangs up on it when the job ends
save                on each node: from standard input into the job's private folder
restore sh|csh PID  as the shell PID starts in an SSH session: prints the commands that take them up
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
from collections.abc import Iterator, Mapping
from typing import Any

FORMAT = 1
FOLDERS = "/var/spool/idev"
# These describe one connection, terminal, host or shell, and an SSH session keeps its own.
LOCAL = re.compile(
    r"SSH_(CLIENT|CONNECTION|TTY|AUTH_SOCK|AGENT_PID|USER_AUTH)|XDG_(SESSION_.*|RUNTIME_DIR)|DBUS_SESSION_BUS_ADDRESS"
    r"|TERM|TERMCAP|LINES|COLUMNS|DISPLAY|XAUTHORITY|TMUX|TMUX_PANE|STY|GPG_TTY|KRB5CCNAME|HOST|HOSTNAME|REMOTEHOST"
    r"|SHLVL|PWD|OLDPWD|_|SHELLOPTS|BASHOPTS|UID|EUID|PPID"
)
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
FUNCTION = re.compile(r"BASH_FUNC_([A-Za-z_][A-Za-z0-9_:.-]*)%%")
# Their relative paths start at home, as those of sftp do, which starts no shell.
TRANSFER = re.compile(rb"(\S*/)?(scp|rsync|sftp-server|git-[a-z-]+)(\s|$)")


def original_environment() -> dict[str, str]:
    """Python adds LC_CTYPE to its own copy."""
    with open("/proc/self/environ", "rb") as file:
        return dict(each.partition("=")[::2] for each in os.fsdecode(file.read()).split("\0") if each)


def saved_file() -> str:
    return f"{FOLDERS}/{os.environ['SLURM_JOB_ID']}/saved"


def directory(environment: Mapping[str, str]) -> str:
    """By the name that the shell has for it, which may lead through a link."""
    named = environment.get("PWD", "")
    return named if os.path.isdir(named) and os.path.samefile(named, ".") else os.getcwd()


def start() -> None:
    import pwd
    import subprocess

    environment = original_environment()
    job, nodes = environment["SLURM_JOB_ID"], environment["SLURM_JOB_NUM_NODES"]
    environment["IDEV_JOB_ID"] = job
    # The startup files give a shell at level 1 a fresh environment.
    environment["SHLVL"] = environment.get("SHLVL", "").lstrip("0") or "1"
    saved = {"format": FORMAT, "directory": directory(environment), "environment": environment}

    # srun reads the job's task layout from its variables, and this step has another.
    needed = ("PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_WORKING_CLUSTER", "SLURM_CLUSTER_NAME")
    step = [f"--jobid={job}", f"--nodes={nodes}", "--ntasks-per-node=1", f"--ntasks={nodes}", "--overlap"]
    step += ["--job-name=idev", "--mpi=none", "--gres=none", "--mem=0", "--chdir=/", "--quiet"]
    if subprocess.run(
        ["srun", *step, __file__, "save"],
        input=json.dumps(saved).encode(),
        env={name: environment[name] for name in needed if name in environment},
        check=False,
    ).returncode:
        print("idev: SSH sessions to this job may start without your environment", file=sys.stderr)

    # srun leaves its own MPI type in the environment, where the MPI module's belongs.
    mpi = environment.get("SLURM_MPI_TYPE")
    shell = ["/usr/bin/env", *([f"SLURM_MPI_TYPE={mpi}"] if mpi else ["-u", "SLURM_MPI_TYPE"])]
    shell.append(environment.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell)
    # An interactive step has all of the job's resources on its node, and keeps none from other steps.
    shell = [__file__, "shell", *shell] if os.isatty(0) else shell
    step = ["--interactive", "--preserve-env", "--export=ALL", "--mpi=none", *["--pty"] * os.isatty(0)]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execvpe("srun", ["srun", *step, *shell], environment)


def attend(command: list[str]) -> None:
    """An interactive shell ignores SIGTERM, and would keep the job's nodes until Slurm resorts to SIGKILL."""
    environment, endings = original_environment(), {signal.SIGTERM, signal.SIGHUP}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    restored = (signal.SIGPIPE, signal.SIGXFSZ)
    shell = os.posix_spawn(command[0], command, environment, setsigmask=before, setsigdef=restored)
    while not (ended := os.waitpid(shell, os.WNOHANG))[0]:
        if signal.sigwait({*endings, signal.SIGCHLD}) in endings:
            os.kill(shell, signal.SIGHUP)
    status = os.waitstatus_to_exitcode(ended[1])
    sys.exit(status if status >= 0 else 128 - status)


def save() -> None:
    os.umask(0o077)
    with open(f"{saved_file()}.new", "wb") as file:
        file.write(sys.stdin.buffer.read())
    os.replace(f"{saved_file()}.new", saved_file())


def sh_quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def csh_quote(text: str) -> str:
    escapes = {"'": "'\\''", "\\": "'\\\\'", "!": "'\\!'", "\n": "\\\n"}
    return "'" + "".join(escapes.get(character, character) for character in text) + "'"


def commands(shell: str, saved: Mapping[str, Any], present: Mapping[str, str]) -> Iterator[str]:
    is_sh = shell == "sh"
    quote = sh_quote if is_sh else csh_quote
    wanted = saved["environment"]
    for name in {**present, **wanted}:
        if is_sh and name in wanted and (function := FUNCTION.fullmatch(name)):
            definition = f"{function[1]} {wanted[name]}\nexport -f {function[1]}"
            yield f'[ -z "${{BASH_VERSION-}}" ] || eval {quote(definition)}'
        elif LOCAL.fullmatch(name) or not VARIABLE.fullmatch(name):
            continue
        elif name in wanted:
            yield f"export {name}={quote(wanted[name])}" if is_sh else f"setenv {name} {quote(wanted[name])}"
        else:
            yield f"unset {name}" if is_sh else f"unsetenv {name}"
    if saved["directory"] and os.access(saved["directory"], os.X_OK):
        yield f"cd {quote(saved['directory'])}"


def restore(shell: str, pid: str) -> None:
    with open(saved_file(), encoding="ascii") as file:
        saved = json.load(file)
    if saved["format"] != FORMAT:
        return
    with open(f"/proc/{pid}/cmdline", "rb") as arguments:
        if TRANSFER.match(arguments.read().rstrip(b"\0").rpartition(b"\0")[2]):
            saved["directory"] = None
    sys.stdout.buffer.write(os.fsencode("\n".join(commands(shell, saved, original_environment())) + "\n"))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if sys.argv[1] == "start":
            start()
        elif sys.argv[1] == "shell":
            attend(sys.argv[2:])
        elif sys.argv[1] == "save":
            save()
        else:
            restore(*sys.argv[2:])
    except OSError as error:
        sys.exit(f"idev: {error}")
