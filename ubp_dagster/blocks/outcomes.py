"""What clients bought in the last periods of a history: labels, for a profile from before them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ubp_dagster.blocks.history import History


@dataclass(frozen=True)
class Outcomes:
    purchases: pa.Table  # labels/purchases.sql
    clients: int

    @classmethod
    def of(cls, history: History, horizon: int, periods: int = 1) -> "Outcomes":
        purchases = history.only("product_buy", "refund").select(
            "labels/purchases.sql", horizon=horizon, periods=periods
        )
        return cls(purchases, history.clients)

    def take(self, rows: np.ndarray) -> "Outcomes":
        """Only those clients, renumbered in that order."""
        client = pc.index_in(self.purchases["client"], pa.array(rows, self.purchases["client"].type))
        return Outcomes(self.purchases.set_column(0, "client", client).filter(client.is_valid()), len(rows))

    def bought(self, period: int = 0) -> np.ndarray:
        return np.bincount(self.lines(period)["client"].to_numpy(), minlength=self.clients) > 0

    def bought_among(self, column: str, values: Sequence[str], period: int = 0) -> np.ndarray:
        """(clients, values): whether the client bought anything whose item, category or price is that value."""
        lines = self.lines(period)
        position = pc.index_in(lines[column], pa.array(values, pa.string())).fill_null(-1).to_numpy()
        labels = np.zeros((self.clients, len(values)), bool)
        labels[lines["client"].to_numpy()[position >= 0], position[position >= 0]] = True
        return labels

    def most_bought(self, column: str, most: int) -> list[str]:
        """By their number of buyers in the first period."""
        lines = self.lines(0).filter(pc.field(column).is_valid())
        buyers = lines.group_by(column).aggregate([("client", "count_distinct")])
        values: list[str] = buyers.sort_by([("client_count_distinct", "descending"), (column, "ascending")])[
            column
        ].to_pylist()
        return values[:most]

    def spend(self, period: int = 0) -> np.ndarray:
        """Less refunds, but never below zero."""
        lines = self.purchases.filter(pc.field("period") == period)
        amounts = lines["amount"].cast(pa.float64()).fill_null(0).to_numpy()
        return np.bincount(lines["client"].to_numpy(), amounts, self.clients).clip(min=0)

    def lines(self, period: int) -> pa.Table:
        return self.purchases.filter((pc.field("period") == period) & pc.field("bought"))


def positions(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each id stands in `among`, or -1. Integers and their spelling as text are the same id."""
    if ids.dtype.kind != among.dtype.kind:
        ids, among = ids.astype(str), among.astype(str)
    found: np.ndarray = pc.index_in(pa.array(ids), pa.array(among)).fill_null(-1).to_numpy()
    return found


def has_bought(history: History) -> np.ndarray:
    buyers = history.only("product_buy").select("labels/buyers.sql", days=0)["client"].to_numpy()
    return np.bincount(buyers, minlength=history.clients) > 0
