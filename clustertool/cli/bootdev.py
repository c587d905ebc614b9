"""`clustertool bootdev`."""

from typing import Any

import click

from clustertool.cli.power import bmc_options, run_on_each, wait_option


@click.command()
@click.option("--persistent", is_flag=True, help="At every boot, not only the next.")
@wait_option
@bmc_options
@click.argument("device", type=click.Choice(["pxe", "disk", "bios"], case_sensitive=False))
def bootdev(device: str, persistent: bool, wait: float, **options: Any) -> None:
    """Choose what nodes boot from next, through their BMCs. It does not restart them.

    \b
    Example:
      clustertool bootdev nid00007 pxe && clustertool power cycle nid00007
    """
    from clustertool.metal.bmc import Boot
    from clustertool.metal.operations import Operations

    operations = Operations(wait)
    run_on_each(operations, lambda each: operations.set_boot(each, Boot(device, persistent)), **options)
