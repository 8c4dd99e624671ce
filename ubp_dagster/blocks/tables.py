"""Turns a feature query's result into a block's rows."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ubp_dagster.blocks.contract import Embedded
from ubp_dagster.blocks.history import History

# A feature is described where it is defined: `... as name,  -- Description`.
DESCRIBED = re.compile(r" as (\w+),  -- (.+)")
EVER = 1_000_000  # days


def features(
    history: History, template: str, repeats: Mapping[str, str] | None = None,
    tables: Mapping[str, pa.Table] | None = None, **values: object,
) -> Embedded:  # fmt: skip
    """The query has a row per `client`, or with `repeats` (suffix -> words) per client and `position` among them."""
    table = history.select(template, tables, **values)
    described = dict(DESCRIBED.findall(history.queries[template]))
    columns = np.empty((len(described), len(table)), np.float32)
    for index, name in enumerate(described):
        columns[index] = table[name].cast(pa.float64(), safe=False).to_numpy()
    row = table["client"].to_numpy()
    if repeats:
        row = row * len(repeats) + table["position"].to_numpy()
        described = {
            f"{name}_{suffix}": f"{text}, {words}"
            for suffix, words in repeats.items()
            for name, text in described.items()
        }
    return Embedded(columns.T[np.argsort(row)].reshape(history.clients, len(described)), described)


class Count(NamedTuple):
    """A column that counts a client's events of one `kind` whose `source` column has one `value`."""

    name: str
    description: str
    kind: str
    source: str = "all"
    value: str = ""
    days: int = EVER


def counts(history: History, counted: Iterable[Iterable]) -> Embedded:
    columns = [Count(*count) for count in counted]
    values = np.zeros((history.clients, len(columns)), np.float32)
    if columns:
        table = pa.Table.from_pylist([count._asdict() | {"position": at} for at, count in enumerate(columns)])
        found = history.select(
            "features/counts.sql", {"counted": table}, columns=sorted({count.source for count in columns})
        )
        values[found["client"].to_numpy(), found["position"].to_numpy()] = found["events"].to_numpy()
    return Embedded(values, {count.name: count.description for count in columns})


def top_values(history: History, kind: str, column: str, most: int, by_clients: bool = False) -> list[str]:
    top = history.select("features/top_values.sql", kind=kind, column=column, most=most, by_clients=by_clients)
    values: list[str] = top["value"].to_pylist()
    return values


def side_by_side(*parts: Embedded) -> Embedded:
    return Embedded(
        np.hstack([part.values for part in parts]),
        {name: text for part in parts for name, text in part.columns.items()},
    )


def purchase_price_quantiles(history: History, shares: list[float]) -> list[float]:
    """Over every client's purchases. Empty where they have no prices."""
    purchases = history.with_others().only("product_buy")
    prices: list[float] = purchases.select("features/price_quantiles.sql", shares=shares)["prices"][0].as_py()
    return prices
