import click


@click.command()
def discover() -> None:
    raise NotImplementedError
