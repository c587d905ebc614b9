import click


@click.command()
def image() -> None:
    raise NotImplementedError
