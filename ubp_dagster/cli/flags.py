"""The flags that several commands share. Each becomes the API's option of the same name."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

Decorator = Callable[[Any], Any]


def _pairs(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> dict[str, str] | None:
    if lacking := [value for value in values if "=" not in value]:
        raise click.BadParameter(f'write "{lacking[0]}" as {flag.metavar}.')
    # The shop's own text may hold an equals sign, and it is the left side only in --event.
    return dict(value.rsplit("=", 1) if flag.name == "events" else value.split("=", 1) for value in values) or None


def _together(*flags: Decorator) -> Decorator:
    return lambda command: reduce(lambda wrapped, flag: flag(wrapped), reversed(flags), command)


reading = _together(
    click.option(
        "--column", "columns", metavar="ROLE=NAME", multiple=True, callback=_pairs, help="Which column fills a role."
    ),
    click.option(
        "--event", "events", metavar="VALUE=TYPE", multiple=True, callback=_pairs, help="What an event name means."
    ),
    click.option("--items", metavar="FILE", help="A product table."),
    click.option("--time-format", metavar="FORMAT", help="How times are written, such as '%d/%m/%Y'."),
    click.option("--timezone", metavar="ZONE", help="Where the shop's day begins. [default: UTC]"),
    click.option("--decimal", metavar="MARK", help="The decimal mark, '.' or ','."),
    click.option("--encoding", metavar="NAME", help="The files' text encoding."),
    click.option("--allow-unparsed", is_flag=True, default=None, help="Go on even if over 1% of rows can't be parsed."),
    click.option("--config", metavar="FILE", help="Settings in TOML. Flags override them."),
)
machine = _together(
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), help="Where torch runs. [default: auto]"),
    click.option("--memory", metavar="SIZE", help="DuckDB's limit, beyond which it spills to disk. [default: 4GB]"),
    click.option("--quiet", is_flag=True, help="Show no progress."),
)
horizon = click.option("--horizon", type=int, metavar="DAYS", help="How far ahead to predict. [default: 14]")
sizing = _together(
    click.option("--size", type=click.Choice(["tiny", "auto", "paper"]), help="Model sizes. [default: auto]"),
    horizon,
    click.option("--seed", type=int, help="[default: 0]"),
    click.option("--set", metavar="KEY=VALUE", multiple=True, callback=_pairs, help="Any setting: sequence.layers=4."),
)
modelling = _together(
    click.option(
        "--preset", type=click.Choice(["auto", "ambitious", "uec"]), help="Blocks and fusion. [default: auto]"
    ),
    click.option("--blocks", metavar="A,B", help="The profile's blocks, in place of the preset's."),
    sizing,
)
cutoff = click.option("--cutoff", metavar="DATE", help="Profiles see the events before 00:00 of this date.")
no_evaluate = click.option("--no-evaluate", "evaluate", flag_value=False, default=True, help="Build no backtest.")
data = click.option("--data", metavar="DATA", help="The events. [default: those that DIR was built from]")
