"""Commands that put profiles to work."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ubp_dagster.cli import flags

if TYPE_CHECKING:
    import pyarrow as pa

folder = click.argument("folder", metavar="DIR")
task = click.option(
    "--task",
    default="churn",
    show_default=True,
    metavar="T",
    help="churn, purchase, spend, category, sku, or a file of labels.",
)
label_date = click.option("--label-date", metavar="DATE", help="The labels' date, where their file has none.")


def _table_name(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
    if path:
        from ubp_dagster.user_tables import require_table_name

        require_table_name(path)
    return path


def _out(default: str) -> flags.Decorator:
    return click.option(
        "--out", type=Path, metavar="FILE", callback=_table_name, help=f"A .csv or .parquet file. [default: {default}]"
    )


@click.command()
@click.argument("data")
@click.option("--model", required=True, metavar="DIR/model")
@click.option("--out", required=True, metavar="DIR")
@flags.cutoff
@flags.reading
@flags.machine
def embed(**options: Any) -> None:
    """Embed DATA with a saved model, with no training."""
    from ubp_dagster import api

    profiles = api.embed(**options)
    click.echo(f"{profiles.folder} holds {len(profiles.client_ids):,} profiles at cutoff {profiles.cutoff}.")


@click.command()
@folder
@task
@click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Categories or items per client."
)
@label_date
@_out("DIR/predictions/T.csv")
@flags.horizon
@flags.data
@flags.reading
@flags.machine
def predict(out: Path | None, **options: Any) -> None:
    """Predict what DIR's clients do next."""
    from ubp_dagster import api
    from ubp_dagster.report.uses import predictions_text

    _keep_input(out, options["task"])
    predictions = api.predict(**options)
    click.echo(predictions_text(predictions))
    _write(predictions.table, out or Path(options["folder"], "predictions", f"{Path(options['task']).stem}.csv"))


@click.command()
@folder
@click.option("--client", "clients", metavar="ID", multiple=True, help="A seed client.")
@click.option("--seeds", metavar="FILE", help="A list of seed clients.")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="N")
@_out("none")
def similar(folder: str, clients: tuple[str, ...], seeds: str | None, top: int, out: Path | None) -> None:
    """Find the clients most like one client, or like a list."""
    if not (clients or seeds):
        raise click.UsageError("Give --client ID or --seeds FILE.")
    from ubp_dagster import api
    from ubp_dagster.report.uses import SHOWN_ROWS, rows_text

    if seeds:
        from ubp_dagster.client_lists import read_seeds

        _keep_input(out, seeds)
        clients += tuple(read_seeds(seeds))
    index = api.LookAlikes(folder)
    found = index.of(clients, top)
    click.echo(rows_text(found, SHOWN_ROWS if out else top))
    if unknown := [client for client, row in zip(clients, index.rows_of(clients), strict=True) if row < 0]:
        click.echo(f'{len(unknown):,} of the {len(clients):,} seeds have no profile, such as "{unknown[0]}".', err=True)
    _write(found, out)


@click.command()
@folder
@click.option("--count", type=click.IntRange(1, 100), default=8, show_default=True, metavar="N")
@_out("DIR/segments.csv")
@flags.data
@flags.reading
@flags.machine
def segments(out: Path | None, **options: Any) -> None:
    """Cluster DIR's clients, and describe each cluster."""
    from ubp_dagster import api
    from ubp_dagster.report.uses import segments_text

    found = api.segments(**options)
    click.echo(segments_text(found))
    _write(found.members, out or Path(options["folder"], "segments.csv"))


@click.command()
@folder
@click.option("--client", required=True, metavar="ID")
@task
@click.option("--target", metavar="ID", help="The category or item. [default: the client's likeliest]")
@label_date
@_out("none")
@flags.horizon
@flags.data
@flags.reading
@flags.machine
def explain(out: Path | None, **options: Any) -> None:
    """Show what drives one client's prediction."""
    from ubp_dagster import api
    from ubp_dagster.report.uses import explanation_text

    _keep_input(out, options["task"])
    explanation = api.explain(**options)
    click.echo(explanation_text(explanation))
    _write(explanation.table, out)


@click.command()
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep only the latest N cutoffs. [default: all]")
@click.option("--yes", is_flag=True, help="Delete without asking.")
def clean(keep: int | None, yes: bool) -> None:
    """Free the stored results that no kept cutoff uses."""
    from ubp_dagster import api
    from ubp_dagster.report.tables import table

    unused = api.unused(keep)
    if not (unused.folders or unused.cutoffs):
        click.echo("Every stored result is in use.")
        return
    sizes: Counter[str] = Counter()
    for what, size in unused.folders.values():
        sizes[what] += size
    click.echo(table([[what, f"{size / 1e6:,.1f}"] for what, size in sorted(sizes.items())], ["result", "MB"]))
    if unused.cutoffs:
        click.echo(f"These cutoffs are dropped: {', '.join(map(str, unused.cutoffs))}.")
    if yes or (sys.stdin.isatty() and click.confirm(f"Delete {unused.size / 1e6:,.1f} MB?")):
        unused.delete()
        click.echo(f"Freed {unused.size / 1e6:,.1f} MB.")
    else:
        click.echo("Nothing is deleted. To delete these, add --yes.")


def _keep_input(out: Path | None, given: str) -> None:
    if out and out.resolve() == Path(given).resolve():
        raise click.UsageError(f"--out would replace {given}.")


def _write(table: "pa.Table", path: Path | None) -> None:
    from ubp_dagster.user_tables import write_table

    if path:
        write_table(table, path)
        click.echo(f"\n{path} holds {len(table):,} rows.")
