"""`clustertool image`."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clustertool.cli.options import Command, cluster_options, json_option, open_cluster
from clustertool.cli.tables import aligned

if TYPE_CHECKING:
    from clustertool.workflows.images import Images


def _report(line: str) -> None:
    click.echo(line, err=True)


def _folder_option(name: str, text: str, *, exists: bool) -> Callable[[Command], Command]:
    kind = click.Path(exists=exists, file_okay=False, path_type=Path)
    return click.option(name, "folder", metavar="DIR", type=kind, help=text)


_from_option = _folder_option(
    "--from", "Use a folder that `build --out` wrote, not the boot node.", exists=True
)


def _open(file: str | None, lab: bool, folder: Path | None) -> AbstractContextManager[Images]:
    cluster = open_cluster(file, lab, contacts_nodes=folder is None)
    from clustertool.workflows.images import open_images

    return open_images(cluster, folder, _report)


@click.group()
def image() -> None:
    """Build and keep the images that nodes boot.

    \b
    Example:
      clustertool image build --refresh && clustertool reboot --rolling @compute
    """


@image.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--refresh", is_flag=True, help="Take package updates, and show the difference.")
@_folder_option("--out", "Keep the images in this folder, and contact no node.", exists=False)
@click.option("--overwrite", is_flag=True, help="Go ahead from a clone that is behind.")
@json_option
@cluster_options
def build(
    names: tuple[str, ...], folder: Path | None, as_json: bool, file: str | None, lab: bool, **how: bool
) -> None:
    """Build the images that have changed, for nodes to boot next.

    \b
    Example:
      clustertool image build compute --refresh
    """
    from clustertool.images.building import describe_difference

    outcomes = []
    with _open(file, lab, folder) as images:
        for each in images.build(names, _report, **how):
            outcomes.append(each._asdict())
            if not as_json:
                instead = f", in place of {each.previous}" if each.previous not in (None, each.id) else ""
                title = f"{each.name}@{each.id} {each.result}{instead}"
                click.echo("\n".join([title, *describe_difference(each.packages)]))
    if as_json:
        click.echo(json.dumps({"images": outcomes}, indent=2))


@image.command("list")
@_from_option
@json_option
@cluster_options
def list_images(folder: Path | None, as_json: bool, file: str | None, lab: bool) -> None:
    """List the images, and the nodes that use each. A * marks the one that its name stands for.

    \b
    Example:
      clustertool image list --json
    """
    from clustertool.images.usage import describe_uses

    with _open(file, lab, folder) as images:
        found = sorted(images.listing(), key=lambda each: each["name"])
    if as_json:
        click.echo(json.dumps({"images": found}, indent=2))
        return
    rows = [("", "IMAGE", "BUILT (UTC)", "OS", "KERNEL", "SIZE", "NODES")]
    for each in found:
        built = time.strftime("%Y-%m-%d %H:%M", time.gmtime(each["built"]))
        size = f"{sum(part['size'] for part in each['files'].values()) >> 20} MiB"
        title = ("*" * each["current"], f"{each['name']}@{each['id']}")
        rows.append((*title, built, each["os"], each["kernel"], size, describe_uses(each["nodes"]) or "-"))
    click.echo("\n".join(aligned(rows)) if found else "No image has been built.")


@image.command()
@click.argument("reference", metavar="NAME[@ID]")
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@_from_option
@cluster_options
def shell(reference: str, command: tuple[str, ...], folder: Path | None, file: str | None, lab: bool) -> None:
    """Run a shell, or a command, in a throwaway copy of an image.

    \b
    Example:
      clustertool image shell compute -- dpkg -l slurmd
    """
    with _open(file, lab, folder) as images:
        status = images.shell(reference, command, _report)
    sys.exit(status)


@image.command()
@click.argument("references", metavar="[NAME@ID]...", nargs=-1)
@click.option("--unused", is_flag=True, help="Remove every older image that no node uses.")
@_from_option
@cluster_options
def rm(references: tuple[str, ...], unused: bool, folder: Path | None, file: str | None, lab: bool) -> None:
    """Remove images. One that a node wants, is pinned or assigned to, or runs, is refused.

    \b
    Example:
      clustertool image rm compute@3f2a9c41d07e
    """
    if not references and not unused:
        raise click.UsageError("name the images to remove, or give --unused")
    with _open(file, lab, folder) as images:
        removed = images.remove(references, unused=unused)
    click.echo("\n".join(f"{reference} removed" for reference in removed) or "No image is unused.")
