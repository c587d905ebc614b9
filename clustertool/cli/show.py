"""`clustertool show`."""

import json

import click

from clustertool.cli.options import cluster_options, json_option


@click.command()
@click.argument("nodes", required=False)
@cluster_options
@json_option
def show(nodes: str | None, file: str | None, lab: bool, as_json: bool) -> None:
    """Print the resolved nodes, and where each value came from.

    With --json, the other sections are included too.

    \b
    Examples:
      clustertool show
      clustertool show '@compute!nid00002' --json
    """
    from clustertool.model.describe import as_data, as_lines
    from clustertool.model.load import load_with_source
    from clustertool.model.locate import find_cluster_file
    from clustertool.model.rehearsal import rehearse
    from clustertool.model.selection import select_nodes

    before_command = click.get_current_context().find_root().params
    loaded = load_with_source(find_cluster_file(before_command.get("file") if file is None else file))
    cluster = rehearse(loaded.cluster) if lab or before_command.get("lab") else loaded.cluster
    selected = select_nodes(cluster, nodes)
    if as_json:
        click.echo(json.dumps(as_data(loaded, cluster, selected), indent=2))
    else:
        click.echo("\n".join(as_lines(loaded, cluster, selected)))
