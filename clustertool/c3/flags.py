"""Each command's flags, for the parser and for its help."""

from __future__ import annotations

from typing import NamedTuple

LISTING = "clist cname cnum"
SHELL = "cexec cexecs crm ckill cshutdown"
ACTING = f"{SHELL} cpush cget"
EVERY = f"{ACTING} {LISTING} cpushimage"


class Flag(NamedTuple):
    key: str
    spellings: str
    value: str  # what it takes; empty for a switch
    commands: str
    help: str


FLAGS = (
    Flag("pipe", "-p --pipe", "", "cexec", "prefix each line with its cluster and node"),
    Flag("fold", "-b --fold", "", "cexec", "print identical output once, under its nodes"),
    Flag("diff", "--diff", "", "cexec", "show how each node's output differs from the majority's"),
    Flag("stream", "--stream", "", "cexec", "like -p, but print lines as they arrive"),
    Flag(
        "no_stdin", "--no-stdin", "", "cexec cexecs", "do not send a piped or redirected stdin to the nodes"
    ),
    Flag("module", "--module", "NAME", "cexec", "run this Ansible module instead of a command"),
    Flag("args", "--args", "TEXT", "cexec", "the module's arguments"),
    Flag("via", "--via", "ansible", "cexec cpush", "run as an Ansible task"),
    Flag("list", "-l --list", "FILE", "cpush", "push each `SOURCE [TARGET]` line of FILE"),
    Flag("pushlist", "-p --pushlist", "FILE", "cpush", "push each source in FILE to TARGET"),
    Flag("blind", "-b --blind", "", "cpush", "replace files even if they look unchanged"),
    Flag("exclude", "-x --exclude", "PATTERN", "cpush", "leave out what matches; may be repeated"),
    Flag("delete", "-d --delete", "", "cpush", "remove what the pushed folders do not have"),
    Flag("nolocal", "--nolocal", "", "cpush", "the source is on the remote cluster's head"),
    Flag("progress", "--progress", "", "cpush cget", "show progress even if stderr is no terminal"),
    Flag("recursive", "-r -R --recursive", "", "crm", "remove folders too"),
    Flag("verbose", "-v --verbose", "", "crm", "name each file removed"),
    Flag("force", "-o --force", "", "crm", "a missing file is no error"),
    Flag("signal", "-s --signal", "SIGNAL", "ckill", "a name or number [TERM]"),
    Flag("user", "-u --user", "USER", "ckill", "this user's processes, or ALL (root only)"),
    Flag("-r", "-r", "", "cshutdown", "reboot"),
    Flag("-h", "-H", "", "cshutdown", "halt"),
    Flag("-k", "-k", "", "cshutdown", "only warn"),
    Flag("-c", "-c", "", "cshutdown", "cancel a shutdown"),
    Flag("-a", "-a", "", "cshutdown", "use /etc/shutdown.allow"),
    Flag("-F", "-F", "", "cshutdown", "force fsck at boot"),
    Flag("-f", "-sF", "", "cshutdown", "skip fsck at boot"),
    Flag("-t", "-t", "SECONDS", "cshutdown", "wait between warning and killing processes"),
    Flag("onreboot", "--onreboot", "LABEL", "cshutdown", "not supported (LILO)"),
    Flag("reboot", "-r --reboot", "", "cpushimage", "reboot diskless nodes into it, and wait for them"),
    Flag("rolling", "--rolling", "", "cpushimage", "reboot a canary, then batches as jobs end"),
    Flag("force", "--force", "", "cpushimage", "reboot nodes with jobs too"),
    Flag("timeout", "--timeout", "SECONDS", "cpushimage", "how long a node may take to come back [1200]"),
    Flag("unassign", "--unassign", "", "cpushimage", "go back to cluster.yml's image; takes no IMAGE"),
    Flag("nolilo", "--nolilo", "", "cpushimage", "not supported (LILO)"),
    Flag(
        "nodes", "-w", "NODES", f"{ACTING} cpushimage cname", "n[01-08],@group!n03, @job:123 or @state:drain"
    ),
    Flag("all", "--all", "", f"{ACTING} cpushimage cname cnum", "every cluster"),
    Flag("head", "--head", "", ACTING, "the head node instead of the compute nodes"),
    Flag("ask", "-i", "", f"{ACTING} cpushimage", "ask first"),
    Flag(
        "dryrun",
        "-n --dryrun --dry-run",
        "",
        f"{ACTING} cpushimage cname cnum",
        "only print what would be run",
    ),
    Flag("json", "--json", "", EVERY, "report as JSON"),
    Flag("sudo", "--sudo", "", ACTING, "act as root, through `sudo -n`"),
    Flag("timeout", "--timeout", "SECONDS", ACTING, "give up on a node after this long [never]"),
    Flag("connect_timeout", "--connect-timeout", "SECONDS", ACTING, "how long to wait for a node [10]"),
    Flag("fanout", "--fanout", "COUNT", ACTING.replace("cexecs ", ""), "nodes at a time [all]"),
    Flag("gateways", "--gateways", "NODES", SHELL.replace("cexecs ", ""), "relay through these nodes"),
    Flag("file", "-f --file", "FILE", EVERY, "a c3.conf or a cluster.yml"),
    Flag("lab", "--lab", "", EVERY, "use the cluster.yml's lab"),
    Flag("version", "-v --version", "", EVERY.replace("crm ", ""), "print the version"),
    Flag("version", "--version", "", "crm", "print the version"),
    Flag("help", "-h --help", "", EVERY, "print this"),
)
COMMANDS = {  # name: (operands, what it does, an example's arguments)
    "cexec": ("COMMAND...", "Runs a command on all nodes at once.", "-b -w @compute uname -r"),
    "cexecs": ("COMMAND...", "Runs a command on one node after another.", ":0-3 uptime"),
    "cpush": ("SOURCE... TARGET", "Copies files to the nodes.", "/etc/motd /etc/motd"),
    "cget": ("SOURCE [DIR]", "Fetches a file from each node, as DIR/NAME_CLUSTER_NODE.", "/etc/hosts out"),
    "crm": ("PATTERN...", "Removes files on the nodes.", "-r '/tmp/scratch.*'"),
    "ckill": ("NAME", "Signals the processes of a program on the nodes.", "-s KILL a.out"),
    "cshutdown": ("t MINUTES [MESSAGE]", "Shuts down or reboots the nodes named.", "-r -w 'n[01-04]' t 0"),
    "cpushimage": (
        "IMAGE",
        "Assigns an image, NAME or NAME@ID, to the nodes named. A diskless node runs it from its next boot.\n"
        "A node with `boot: disk` keeps what is on its disk until `clustertool install`, even with --reboot.",
        "--reboot -w 'n[01-04]' compute",
    ),
    "clist": ("", "Lists the clusters.", "-f cluster.yml"),
    "cname": ("", "Turns positions into node names.", ":0-3"),
    "cnum": ("NAME...", "Turns node names into positions.", "n01 n02"),
}
BY_SPELLING = {
    name: {word: flag for flag in FLAGS if name in flag.commands.split() for word in flag.spellings.split()}
    for name in COMMANDS
}


def usage(name: str) -> str:
    operands, purpose, example = COMMANDS[name]
    machines = "" if name == "clist" else "[[USER@][CLUSTER]:[POSITIONS]]... "
    lines = [f"Usage: {name} [OPTIONS] {machines}{operands}".rstrip(), "", purpose, ""]
    for flag in dict.fromkeys(BY_SPELLING[name].values()):
        lines.append(f"  {flag.spellings.replace(' ', ', ') + ' ' + flag.value:<28}{flag.help}")
    if machines:
        lines += ["", "Positions count from 0 in the file's order, as in :0-3,5."]
    return "\n".join([*lines, "", f"Example: {name} {example}", ""])
