"""The `clustertool` command. A subcommand's module is imported only when it is wanted."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import sys

import click

from clustertool import __version__
from clustertool.errors import ClustertoolError

COMMANDS = (
    "init",
    "check",
    "show",
    "schema",
    "render",
    "plan",
    "deploy",
    "history",
    "rollback",
    "verify",
    "status",
    "usage",
    "image",
    "discover",
    "install",
    "reboot",
    "power",
    "bootdev",
    "console",
    "jail",
    "logins",
    "otp",
    "secret",
    "lab",
)
INTERRUPTED = 130


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"clustertool.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="clustertool")
@click.option("-f", "--file", metavar="FILE", help="The cluster file; every command takes this too.")
@click.option("--lab", is_flag=True, help="Rehearse in containers; every command takes this too.")
def cli(file: str | None, lab: bool) -> None:
    """Make a cluster match one YAML file.

    \b
    Example:
      clustertool init mycluster && cd mycluster && clustertool deploy
    """


def main(command: click.Command = cli, name: str = "clustertool") -> None:
    # A command makes many objects and little garbage; the collector's usual pace costs it a tenth.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(command.main(prog_name=name, standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Interrupted.", err=True)
        sys.exit(INTERRUPTED)
    except ClustertoolError as error:
        click.echo(error, err=True)
        sys.exit(error.exit_status)
    except Exception as error:
        if os.environ.get("CLUSTERTOOL_DEBUG"):
            raise
        if isinstance(error, OSError):
            click.echo(f"{error.filename}: {error.strerror}" if error.filename else error, err=True)
        else:
            click.echo(f"internal error: {error!r}\n  hint: CLUSTERTOOL_DEBUG=1 shows where", err=True)
        sys.exit(1)
