"""`clustertool schema`."""

import click


@click.command()
def schema() -> None:
    """Print the cluster file's JSON Schema, for editors.

    \b
    Example:
      clustertool schema > cluster.schema.json
    """
    from clustertool.model.json_schema import json_schema_text

    click.echo(json_schema_text(), nl=False)
