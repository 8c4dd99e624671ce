"""A log as plain Python sees it, for checking the SQL. It shares no code with the product."""

from collections import Counter, defaultdict
from datetime import timedelta
from fractions import Fraction
from statistics import median
from types import SimpleNamespace

import numpy as np

from tests.blocks.shop import BUY, CUTOFF, MIDNIGHT


def quantile(values, share):
    """Exact, so that a value which lies on a quantile is never a rounding error away from it."""
    ordered = sorted(map(Fraction, values))
    below, rest = divmod(Fraction(share) * (len(ordered) - 1), 1)
    return ordered[below] + (rest and rest * (ordered[below + 1] - ordered[below]))


def ratio(top, bottom):
    return top / bottom if bottom and top is not None else None


def mean(values):
    return ratio(sum(values), len(values))


def of(events, *kinds):
    return [event for event in events if event.kind in kinds]


def last(events, days):
    return [event for event in events if event.ts >= MIDNIGHT - timedelta(days)]


def known(events, column):
    return [value for event in events if (value := getattr(event, column)) is not None]


def distinct(events, column):
    return len(set(known(events, column)))


def commonest(values, most):
    """(value, count), with ties in the order of the values' text."""
    return sorted(Counter(values).items(), key=lambda pair: (-pair[1], str(pair[0])))[:most]


class Log:
    """The events before the cutoff, each with its `day`, `age` in days, price `bucket` and `amount` of money."""

    def __init__(self, rows):
        self.events = [SimpleNamespace(**row) for row in rows if row["ts"] < MIDNIGHT]
        prices = defaultdict(list)
        for event in self.events:
            if event.price is not None and event.kind != "refund":
                prices[event.item].append(event.price)
        usual = {item: median(seen) for item, seen in prices.items()}
        edges = [quantile(usual.values(), Fraction(percent, 100)) for percent in range(1, 100)]
        buckets = {
            price: sum(edge < price for edge in edges) for price in {*usual.values(), *known(self.events, "price")}
        }
        for event in self.events:
            event.day = event.ts.date()
            event.age = (CUTOFF - event.day).days - 1
            event.bucket = buckets.get(usual.get(event.item, event.price))
            event.amount = (event.price or 0) * event.quantity * (-1 if event.kind == "refund" else 1)
        self.purchases = of(self.events, BUY)
        ids = sorted({event.client for event in self.events})
        self.clients = [[event for event in self.events if event.client == client] for client in ids]

    def targets(self, column):
        return dict(commonest(known(last(self.purchases, 28), column), 100))


def assert_equal(rows, expected):
    """`expected` has a dict per client, with None where a value is unknown."""
    assert set(rows.columns) == set(expected[0])
    for name, column in zip(rows.columns, rows.values.T, strict=True):
        wanted = np.array([client[name] for client in expected], float)
        np.testing.assert_allclose(column, wanted, rtol=1e-5, atol=1e-6, err_msg=name)
