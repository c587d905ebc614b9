import click


@click.command()
def install() -> None:
    raise NotImplementedError
