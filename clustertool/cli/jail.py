"""`clustertool jail`. Staff have this same command on a jail's node, where Python may be as old as 3.9."""

from __future__ import annotations

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clustertool.cli.options import cluster_options, json_option, open_cluster
from clustertool.cli.tables import aligned
from clustertool.errors import UsageError

if TYPE_CHECKING:
    from clustertool.jails.site import Site

ON_A_NODE = "on a node"
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_JAIL_HELP = "The jail or clone to use [the only one open to you that is not restricted]."


def _with_site(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("-u", "--user", metavar="USER", help="Act as this member; only root may.")
    @cluster_options
    @functools.wraps(command)
    def with_site(file: str | None, lab: bool, user: str | None, **arguments: Any) -> None:
        from clustertool.jails.door import Refused

        try:
            command(_find_site(file, lab, user), **arguments)
        except Refused as refusal:
            sys.exit(refusal.status)

    return with_site


def _find_site(file: str | None, lab: bool, user: str | None) -> Site:
    from clustertool.jails.settings import CONFIG
    from clustertool.jails.site import Site

    root = click.get_current_context().find_root()
    is_named = lab or file is not None or any(root.params.values())
    if root.obj == ON_A_NODE:
        if is_named:
            raise UsageError("-f and --lab are for the controller; this command knows only this node's jails")
        return Site.of_this_node(user)
    # Where the controller is also a jail's node, staff find the full command first, but have no cluster file.
    if CONFIG.exists() and not (
        is_named or os.environ.get("CLUSTERTOOL_FILE") or os.path.exists("cluster.yml")
    ):
        return Site.of_this_node(user)
    from clustertool.workflows.jails import ClusterSite

    return ClusterSite(open_cluster(file, lab, contacts_nodes=True), user, _report)


def _report(message: str) -> None:
    click.echo(message, err=True)


def _table(rows: list[list[str]]) -> None:
    click.echo("\n".join(aligned(rows)))


def _date(seconds: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)) if seconds else "-"


@click.group()
def jail() -> None:
    """Build RPMs in a copy of the compute image, and publish them in /opt/apps.

    \b
    Example:
      clustertool jail skeleton > hello.spec
      clustertool jail build hello.spec --compiler gcc --mpi mpich
      clustertool jail publish tacc-hello-*.rpm
    """


@jail.command("list")
@click.option("--published", is_flag=True, help="List the packages in the production /opt/apps instead.")
@json_option
@_with_site
def list_jails(site: Site, published: bool, as_json: bool) -> None:
    """List the jails and their clones.

    \b
    Example:
      clustertool jail list
    """
    rows = site.published() if published else site.jails()
    if as_json:
        click.echo(json.dumps({"published" if published else "jails": rows}, indent=2))
    elif published:
        _table([["PACKAGE", "RELEASE", "JAIL", "BY", "WHEN", ""], *map(_package_cells, rows)])
    else:
        _table([["JAIL", "NODE", "KIND", "FOR", "IMAGE", "SINCE", "SESSIONS"], *map(_jail_cells, rows)])
        if any(row["image"] is None for row in rows):
            _report("`clustertool jail refresh`, on the controller, makes the missing trees.")


def _package_cells(row: dict[str, Any]) -> list[str]:
    note = "" if row["complete"] else "interrupted; publish or remove it again"
    return [row["package"], row["release"], row["jail"], row["by"], _date(row["time"]), note]


def _jail_cells(row: dict[str, Any]) -> list[str]:
    kind = (
        f"clone of {row['clone_of']}" if row["clone_of"] else "restricted" if row["restricted"] else "shared"
    )
    who = (row["owner"] or f"group {row['group']}") if row["group"] else "no longer declared"
    return [
        row["name"],
        row["node"],
        kind,
        who,
        row["image"] or "no tree",
        _date(row["made"]),
        str(row["sessions"]),
    ]


class _ProgramAfterDashes(click.Command):
    """click forgets where `--` stood, and would take the program for the jail's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        program = tuple(args[end + 1 :])
        rest = super().parse_args(ctx, args[:end])
        ctx.params["command"] = (*(ctx.params["command"] or ()), *program)
        return rest


@jail.command(cls=_ProgramAfterDashes)
@click.argument("name", required=False, metavar="[JAIL]")
@click.argument("command", nargs=-1, metavar="[-- PROGRAM ARGUMENTS...]")
@click.option("--root", "as_root", is_flag=True, help="Be root in your clone, to change its system.")
@_with_site
def enter(site: Site, name: str | None, command: tuple[str, ...], as_root: bool) -> None:
    """Check a jail's integrity and open a shell in it, or run a program and exit with its status.

    \b
    Example:
      clustertool jail enter open -- module avail
    """
    name = site.usual_jail() if name is None else name
    in_login_shell = ["/bin/bash", "-lc", '"$@"', "jail", *command] if command else []
    sys.exit(site.ready(name).enter(name, in_login_shell, as_root=as_root))


@jail.command()
@click.argument("source", metavar="JAIL")
@click.argument("name")
@_with_site
def clone(site: Site, source: str, name: str) -> None:
    """Make a copy-on-write copy of a jail, which only you can enter and change.

    \b
    Example:
      clustertool jail clone open mine && clustertool jail enter --root mine
    """
    site.ready(source).ask("clone", source=source, name=name)
    click.echo(f"Cloned {source} as {name}")


@jail.command()
@click.argument("names", nargs=-1, metavar="[JAIL]...")
@click.option("--force", is_flag=True, help="Discard what was changed in a clone with --root.")
@_with_site
def refresh(site: Site, names: tuple[str, ...], force: bool) -> None:
    """Bring jails up to date; by default the shared ones. Their /opt/apps and their binds are kept.

    On the controller this sends the present compute image. On the jail's node it mends a jail from the
    image last sent. A clone moves to the image of its jail.

    \b
    Example:
      clustertool jail refresh open
    """
    for name, image in site.refresh(names, force).items():
        click.echo(f"{name} has the image {image}")


@jail.command("rm")
@click.argument("name", metavar="JAIL")
@click.option("--force", is_flag=True, help="Remove a shared jail even if its /opt/apps is not empty.")
@_with_site
def remove(site: Site, name: str, force: bool) -> None:
    """Delete a clone, or as root a shared jail's tree. What its binds hold is not touched.

    \b
    Example:
      clustertool jail rm mine
    """
    site.door_to(name).ask("remove", name=name, force=force)
    click.echo(f"Removed {name}")


@jail.command()
def skeleton() -> None:
    """Print a spec file to start from.

    \b
    Example:
      clustertool jail skeleton > hello.spec
    """
    if click.get_current_context().find_root().obj == ON_A_NODE:
        from clustertool.jails.settings import SHARE as folder
    else:
        from clustertool.resources import ROLES

        folder = ROLES / "jails/files"
    click.echo((folder / "skeleton.spec").read_text("utf-8"), nl=False)


@jail.command()
@click.argument("spec", type=_FILE)
@click.option("-j", "--jail", "name", metavar="JAIL", help=_JAIL_HELP)
@click.option("--compiler", metavar="MODULE", help="Build with this compiler, such as gcc or gcc/12.")
@click.option("--mpi", metavar="MODULE", help="And with this MPI, such as mpich.")
@click.option("-D", "--define", "defines", metavar="'MACRO VALUE'", multiple=True, help="Passed to rpmbuild.")
@click.option("--no-package", is_flag=True, envvar="NO_PACKAGE", help="Make only the modulefile's RPM.")
@click.option("--no-modulefile", is_flag=True, envvar="NO_MODULEFILE", help="Make only the software's RPM.")
@click.option("--sources", type=_FOLDER, help="Where the sources are [beside SPEC, or SOURCES near it].")
@click.option("-o", "--out", type=_FOLDER, default=".", help="Where the RPMs go [here].")
@click.option("--show", is_flag=True, help="Print the spec with its macros expanded, and build nothing.")
@_with_site
def build(
    site: Site,
    spec: Path,
    name: str | None,
    compiler: str | None,
    mpi: str | None,
    defines: tuple[str, ...],
    no_package: bool,
    no_modulefile: bool,
    sources: Path | None,
    out: Path,
    show: bool,
) -> None:
    """Build a spec file's RPMs in a jail, and print their paths.

    \b
    Example:
      clustertool jail build hello.spec --compiler gcc --mpi mpich
    """
    from clustertool.jails.building import Build

    if mpi and not compiler:
        raise UsageError("an MPI belongs to a compiler", "add --compiler")
    if no_package and no_modulefile:
        raise UsageError("with neither the package nor the modulefile, there is nothing to build")
    defines += ("BUILD_PACKAGE 0",) * no_package + ("BUILD_MODULEFILE 0",) * no_modulefile
    name = site.usual_jail() if name is None else name
    work = Build(site.ready(name), name, spec, compiler, mpi, defines)
    click.echo(work.show() if show else "\n".join(map(str, work.run(sources, out))))


@jail.command()
@click.argument("rpms", nargs=-1, required=True, type=_FILE, metavar="RPM...")
@click.option("-j", "--jail", "name", metavar="JAIL", help=_JAIL_HELP)
@_with_site
def install(site: Site, rpms: tuple[Path, ...], name: str | None) -> None:
    """Unpack RPMs into a jail's own /opt/apps, to try them or to build against them.

    \b
    Example:
      clustertool jail install --jail mine tacc-hello-*.rpm
    """
    from clustertool.jails import building

    name = site.usual_jail() if name is None else name
    building.install(site.ready(name), name, rpms)
    click.echo(f"Installed in {name}: {' '.join(path.name for path in rpms)}")


@jail.command()
@click.argument("names", nargs=-1, required=True, metavar="RPM...")
@click.option("-j", "--jail", "name", metavar="JAIL", help="For RPMs built elsewhere: whose rules apply.")
@click.option("--remove", is_flag=True, help="Take packages out instead, each named as NAME-VERSION.")
@click.option("--force", is_flag=True, help="Go ahead even if running jobs use what changes, or might.")
@_with_site
def publish(site: Site, names: tuple[str, ...], name: str | None, remove: bool, force: bool) -> None:
    """Install RPMs in the production /opt/apps. What a running job uses is not replaced or removed.

    \b
    Example:
      clustertool jail publish tacc-hello-*.rpm
      clustertool jail publish --remove tacc-hello-gcc14-mpich4-1.0
    """
    if remove:
        lines = site.unpublish(names, name, force)
    else:
        lines = site.publish([Path(_FILE.convert(each, None, None)) for each in names], name, force)
    click.echo("\n".join(lines))
