"""`clustertool init`."""

import shlex
from pathlib import Path

import click

from clustertool.errors import UsageError


@click.command()
@click.argument("directory", metavar="[DIR]", default=".")
def init(directory: str) -> None:
    """Write a starter cluster file that deploys to the lab as it is.

    Nothing that exists is overwritten.

    \b
    Example:
      clustertool init mycluster && cd mycluster && clustertool deploy
    """
    from clustertool.model.starter import write_starter

    if not directory:
        raise UsageError("the directory's name is empty", "is a shell variable unset?")
    for path in write_starter(Path(directory)):
        click.echo(f"wrote {path}")
    enter = "" if directory == "." else f"cd {shlex.quote(directory)} && "
    click.echo(f"Next: {enter}clustertool deploy", err=True)
