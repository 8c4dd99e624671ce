"""Commands that say how good a profile is."""

import json
from typing import Any

import click

from ubp_dagster.cli import flags
from ubp_dagster.studies import PAPER_STUDIES, STUDIES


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


@click.command()
@click.argument("data", required=False)
@click.option("--study", "studies", type=click.Choice(list(STUDIES)), multiple=True, help="[default: the papers' six]")
@click.option("--seeds", type=click.IntRange(1), default=2, show_default=True, metavar="N")
@click.option("--last", type=click.IntRange(1), default=2, show_default=True, metavar="N", help="Cutoffs to score.")
@flags.sizing
@flags.reading
@flags.machine
def ablate(studies: tuple[str, ...], **options: Any) -> None:
    """Run the papers' ablations on DATA."""
    from ubp_dagster import api
    from ubp_dagster.report.tables import ablation_text

    for study in studies or PAPER_STUDIES:
        click.echo(ablation_text(api.ablate(study=study, **options)) + "\n")


@click.command()
@click.option("--dagster-port", default=3000, show_default=True)
@click.option("--mlflow-port", default=5000, show_default=True)
def ui(dagster_port: int, mlflow_port: int) -> None:
    """Start Dagster and MLflow on 127.0.0.1."""
    from ubp_dagster.home import Home
    from ubp_dagster.servers import serve

    serve(Home.at(), dagster_port, mlflow_port, click.echo)
