import click


@click.command()
def jail() -> None:
    raise NotImplementedError
