"""Commands that say how good a profile is."""

import json
from typing import Any

import click

from ubp_dagster.cli import flags


@click.command()
@click.argument("folder", metavar="DIR")
@flags.data
@flags.cutoff
@click.option("--probe", type=click.Choice(["linear", "challenge"]), default="linear", show_default=True)
@click.option("--tasks", metavar="A,B", help="[default: all]")
@click.option("--against", metavar="DIR", multiple=True, help="Another entry, for a paired comparison.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@flags.horizon
@flags.reading
@flags.machine
def evaluate(as_json: bool, **options: Any) -> None:
    """Score DIR's client_ids.npy and embeddings.npy."""
    from ubp_dagster import api
    from ubp_dagster.report.tables import scores_json, scores_text

    scores = api.evaluate(**options)
    click.echo(scores_text(scores), err=as_json)
    if as_json:
        click.echo(json.dumps(scores_json(scores), indent=1))
