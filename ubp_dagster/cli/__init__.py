"""The `ubp` command. Each command imports what it needs when it runs, so `--help` is instant."""

import sys

import click

from ubp_dagster.cli import building, judging, using
from ubp_dagster.errors import UserError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ubp")
def ubp() -> None:
    """One vector per customer from a shop's event log, and the predictions that it supports."""


for _module in (building, judging, using):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            ubp.add_command(_command)


def main(arguments: list[str] | None = None) -> None:
    try:
        ubp.main(arguments, "ubp", standalone_mode=False)
    except UserError as error:
        click.echo(error, err=True)
        sys.exit(2)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Stopped. The same command goes on from here.", err=True)
        sys.exit(130)
