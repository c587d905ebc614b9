import click


@click.command()
def reboot() -> None:
    raise NotImplementedError
