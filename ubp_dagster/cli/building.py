"""Commands that read data and build profiles."""

from typing import TYPE_CHECKING, Any

import click

from ubp_dagster.cli import flags

if TYPE_CHECKING:
    from ubp_dagster.api import Profiles


@click.command()
@click.option("--out", default="demo", show_default=True, metavar="DIR")
@flags.modelling
@flags.machine
def demo(**options: Any) -> None:
    """Run a simulated shop from end to end."""
    from ubp_dagster import api

    _show(api.demo(**options))


@click.command()
@click.argument("data")
@flags.reading
def inspect(**options: Any) -> None:
    """Show how DATA is read, and what is skipped."""
    from ubp_dagster import api

    click.echo(api.inspect(**options).describe())


@click.command()
@click.argument("data", required=False)
@click.option("--out", default="out", show_default=True, metavar="DIR")
@flags.cutoff
@flags.no_evaluate
@click.option("--dry-run", is_flag=True, help="List what is stale, with model sizes and a rough time.")
@flags.modelling
@flags.reading
@flags.machine
def run(dry_run: bool, out: str, **options: Any) -> None:
    """Build profiles from DATA, and score a backtest."""
    from ubp_dagster import api

    if dry_run:
        from ubp_dagster.report.uses import plan_text

        click.echo(plan_text(api.dry_run(**options)))
    else:
        _show(api.run(out=out, **options))


@click.command()
@click.argument("data", required=False)
@click.option("--last", type=click.IntRange(1), metavar="N", help="The latest N cutoffs, one horizon apart.")
@click.option("--cutoffs", metavar="D1,D2", default="", help="These cutoffs.")
@flags.no_evaluate
@flags.modelling
@flags.reading
@flags.machine
def backfill(cutoffs: str, **options: Any) -> None:
    """Build several cutoffs, and show scores over time."""
    from ubp_dagster import api
    from ubp_dagster.report.tables import backfill_text

    click.echo(backfill_text(api.backfill(dates=cutoffs.split(",") if cutoffs else (), **options)))


def _show(profiles: "Profiles") -> None:
    from ubp_dagster.report.tables import blocks_text, scores_text

    parts = [blocks_text(profiles.manifest), *([scores_text(profiles.scores)] if profiles.scores else [])]
    clients, width = profiles.embeddings.shape
    parts.append(f"{profiles.folder} holds {clients:,} profiles of {width} columns at cutoff {profiles.cutoff}.")
    click.echo("\n" + "\n\n".join(parts) + (f" See {profiles.folder / 'report.html'}." if profiles.scores else ""))
