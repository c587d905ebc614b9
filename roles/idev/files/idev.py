#!/usr/bin/python3 -IS
"""Usage: idev [OPTION]... [-- SLURM_OPTION...]

Starts a shell on a compute node, in this directory and with these variables and modules. So does
`ssh NODE`, for each node of the job, until you leave that shell.

  -A ACCOUNT     the account to charge
  -p PARTITION   the partition ({partition})
  -N NODES       how many nodes (1)
  -n TASKS       how many tasks in all (one a node)
  -tpn TASKS     how many tasks on each node
  -m MINUTES     the time limit ({minutes})
  -t HH:MM:SS    the same
  -queues        list the partitions
  -pselect       choose the partition from a menu
  -help          show this

Any other option is sbatch's, as is every option after --. Put your own defaults in ~/.idevrc, as you
would type them here.

Example: idev -N 2 -tpn 4 -m 60 --mem=8G
"""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from typing import Any

CONFIG = "/etc/clustertool/idev.json"
SESSION = "/usr/local/libexec/clustertool/idev-session"
HELP = ("-h", "-help", "--help")
ACTIONS = (*HELP, "-queues", "-pselect")
OWN = {"-tpn": "--ntasks-per-node", "-m": "--time"}
SPELT_OUT = {"-p": "--partition", "-a": "--array", "-o": "--output", "-e": "--error", "-i": "--input"}
LETTERS_WITH_VALUE = "AabBcCdDeFGiJLmMnNopqStwx"
# sbatch has these and salloc has not.
POINTLESS = {"--output", "--error", "--input", "--open-mode", "--requeue", "--no-requeue", "--parsable"}
POINTLESS |= {"--wait", "-W", "--ignore-pbs", "--get-user-env", "--batch", "--propagate"}
IMPOSSIBLE = {"--array", "--wrap", "--test-only", "--no-shell"}
FROM_ENVIRONMENT = {
    "ACCOUNT": "--account",
    "PARTITION": "--partition",
    "QOS": "--qos",
    "RESERVATION": "--reservation",
    "TIMELIMIT": "--time",
}


class UsageError(Exception):
    pass


def parse(words: list[str]) -> list[str]:
    """One word an option, value included, so that salloc can take nothing of the user's for its command."""
    options, is_slurms = [], False
    rest = words[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            is_slurms = True
        elif not re.match(r"-[-A-Za-z]", word):
            raise UsageError(f"{word!r} is not an option; idev runs a shell, and sbatch runs scripts")
        elif word in OWN and not is_slurms:
            if not rest or not re.fullmatch(r"[1-9][0-9]*", rest[-1]):
                raise UsageError(f"{word} needs a whole number above 0")
            options.append(f"{OWN[word]}={rest.pop()}")
        elif word in ACTIONS:
            options.append(word)
        elif word.startswith("--"):
            has_value = "=" not in word and rest and not re.match(r"-([-A-Za-z]|$)", rest[-1])
            options.append(f"{word}={rest.pop()}" if has_value else word)
        elif word[1] in LETTERS_WITH_VALUE:
            if not word[2:] and not (rest and rest[-1]):
                raise UsageError(f"{word} needs a value")
            flag, value = word[:2], word[2:] or rest.pop()
            options.append(f"{SPELT_OUT[flag]}={value}" if flag in SPELT_OUT else flag + value)
        else:
            options.append(word)
    return options


def read_own_defaults() -> list[str]:
    path = os.path.expanduser("~/.idevrc")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return parse(shlex.split(file.read(), comments=True))
    except FileNotFoundError:
        return []
    except (OSError, ValueError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def last_value(options: list[str], flag: str) -> str | None:
    return next((each.partition("=")[2] for each in options[::-1] if each.startswith(f"{flag}=")), None)


def for_salloc(options: list[str], environment: dict[str, str]) -> list[str]:
    kept = []
    for option in options:
        flag, _, value = option.partition("=")
        if flag in IMPOSSIBLE:
            raise UsageError(f"{flag} makes no sense for an interactive shell; use sbatch")
        if flag == "--export":
            everything, *assignments = value.split(",")
            if everything.upper() != "ALL":
                raise UsageError("idev always carries your environment; --export=ALL,NAME=VALUE adds to it")
            environment.update(each.partition("=")[::2] for each in assignments if each.find("=") > 0)
        elif flag in POINTLESS:
            print(f"idev: {flag} has no effect on an interactive shell", file=sys.stderr)
        elif option not in ACTIONS:
            kept.append(option)
    return kept


def choose_partition() -> str:
    names = subprocess.run(
        ["sinfo", "-ho", "%R"], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.split()
    menu = {str(number): name for number, name in enumerate(names, 1)}
    print(
        *(f"{number:>3}  {name}" for number, name in menu.items()),
        "Partition: ",
        sep="\n",
        end="",
        flush=True,
    )
    # Unbuffered: what follows the line is for the shell.
    with open(0, "rb", buffering=0, closefd=False) as keyboard:
        answer = os.fsdecode(keyboard.readline()).strip()
    if menu.get(answer, answer) not in names:
        raise UsageError(f"{answer!r} is not on the menu")
    return menu.get(answer, answer)


def with_defaults(options: list[str], config: dict[str, Any]) -> list[str]:
    """Of two options for one thing, salloc takes the later. A reservation may bring its own partition."""
    partition = last_value(options, "--partition")
    defaults = [f"--job-name=idv{os.getpid() % 100_000:05}"]
    if not partition and not last_value(options, "--reservation") and config["partition"]:
        partition = config["partition"]
        defaults.append(f"--partition={partition}")
    return [*defaults, f"--time={config['minutes_in'].get(partition, config['minutes'])}", *options]


def main(words: list[str]) -> None:
    with open(CONFIG, encoding="utf-8") as file:
        config = json.load(file)
    typed = parse(words)
    if set(HELP) & set(typed):
        print(__doc__.format(**config), end="")
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if "-queues" in typed:
        os.execvp("sinfo", ["sinfo", "-o", "%16P %.6a %.12l %.16F"])
    # Python adds LC_CTYPE to its own copy.
    with open("/proc/self/environ", "rb") as original:
        environment = dict(
            each.partition("=")[::2] for each in os.fsdecode(original.read()).split("\0") if each
        )
    if job := environment.get("SLURM_JOB_ID"):
        raise UsageError(f"this shell is in job {job} already; leave it first")
    inherited = [
        f"{flag}={value}"
        for name, flag in FROM_ENVIRONMENT.items()
        if (value := environment.get(f"SALLOC_{name}") or environment.get(f"SBATCH_{name}"))
    ]
    given = [*parse(config["flags"]), *inherited, *read_own_defaults(), *typed]
    options = for_salloc(given, environment)
    if "-pselect" in given:
        options.append(f"--partition={choose_partition()}")
    # If the user's last option lacks its value, it takes the dashes and not our command.
    command = ["salloc", *with_defaults(options, config), "--", SESSION, "start"]
    os.execvpe(command[0], command, environment)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        main(sys.argv[1:])
    except UsageError as error:
        print(f"idev: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"idev: {error}")
