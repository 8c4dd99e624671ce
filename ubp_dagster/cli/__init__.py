"""The `ubp` command. Each command imports what it needs when it runs, so `--help` is instant."""

import signal
import sys
import threading
from typing import Any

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


def _repeat_lost_interrupt(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finalizer. Neither its error for that nor Dagster's is an Exception."""
    if issubclass(unraisable.exc_type, Exception):
        sys.__unraisablehook__(unraisable)
    else:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()


def main(arguments: list[str] | None = None) -> None:
    sys.unraisablehook = _repeat_lost_interrupt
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
