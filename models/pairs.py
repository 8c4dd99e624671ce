"""Features of (client, target) pairs at any origin. A target is any purchase, a category, an item or a price bucket.

Nothing here knows a target by its id, so one model serves them all, and the ones in no list too.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ubp_dagster.models.timelines import DECAYS, RHYTHM, Timelines

FAMILIES = ("any", "category", "sku", "price")
RECENT, LASTING = 2, 4  # among the decays
PURCHASE_COLUMNS = 2 * len(DECAYS) + RHYTHM + 2  # they come first among a client's features
NEIGHBOUR_PENALTY = 0.3


class Targets(NamedTuple):
    family: np.ndarray  # ascending
    parents: np.ndarray  # (2, targets): an item's category and price bucket as targets, else the first target


class Market(NamedTuple):
    """What all clients together say about the targets. It is saved, so that no client's vector depends on another's."""

    features: np.ndarray  # (targets, columns)
    usual: np.ndarray  # each target's mean taste
    neighbours: np.ndarray  # (targets, targets): how a taste for one predicts a taste for another


@dataclass(frozen=True)
class Activity:
    """Days on which clients did things, in all and per target. The first kind of each is purchases."""

    clients: int
    targets: Targets
    days: list[tuple[Timelines, np.ndarray, np.ndarray]]  # per kind: a row per client, events and amounts
    client: np.ndarray  # of each pair that ever met; pairs are ordered by client and target
    target: np.ndarray
    pair_days: list[tuple[Timelines, np.ndarray]]  # per kind: a row per pair, and events


class Snapshot:
    """The activity as it looked `origin` days before the cutoff."""

    def __init__(self, activity: Activity, origin: int) -> None:
        self.activity, parts = activity, []
        for days, events, amounts in activity.days:
            parts += [np.log1p(days.decayed(origin)), days.rhythm(origin), np.log1p(days.decayed(origin, events))]
            parts += [np.log1p(days.decayed(origin, amounts, DECAYS[[RECENT, LASTING]]))]
        self.known = np.logical_or.reduce([days.between(origin, 1 << 30) for days, _, _ in activity.days])
        self.counts = [days.decayed(origin) for days, _ in activity.pair_days]
        (purchases, lines), bought = activity.pair_days[0], self.counts[0]
        buying_days = activity.days[0][0].decayed(origin)[activity.client]
        others = [part for (days, _), counts in zip(activity.pair_days[1:], self.counts[1:], strict=True)
                  for part in (np.log1p(counts), days.rhythm(origin)[:, :2])]  # fmt: skip
        self.pairs = np.hstack([
            np.log1p(bought), purchases.rhythm(origin), np.log1p(purchases.decayed(origin, lines, DECAYS[[LASTING]])),
            np.sqrt(bought / (buying_days + 1))[:, RECENT:], *others,
        ])  # fmt: skip
        self.seen = np.sum([counts[:, LASTING] for counts in self.counts], axis=0) > 0
        interest = bought + 0.2 * sum(self.counts[1:])
        self.tastes = [self._matrix(np.log1p(interest[:, decay])) for decay in (RECENT, LASTING)]
        family = np.eye(len(FAMILIES), dtype=np.float32)[activity.targets.family]
        self.clients = np.hstack(parts + [np.log1p(taste @ family[:, 1:]) for taste in self.tastes])

    def market(self) -> Market:
        activity, known = self.activity, max(self.known.sum(), 1)
        family, count = activity.targets.family, len(activity.targets.family)

        def total(values: np.ndarray) -> np.ndarray:
            return np.stack([np.bincount(activity.target, column, count) for column in values.T], axis=1)

        # Shares within a family: the shop's level changes with the season, and would only tell one origin from another.
        members_of = np.eye(len(FAMILIES))[family]
        totals = [total(counts) + 0.3 for counts in self.counts]
        rates = [np.log(sums / (members_of @ (members_of.T @ sums))) for sums in totals]
        lasting = self.counts[0][:, [LASTING]]
        buyers, days = total(np.minimum(lasting, 1)), total(lasting)
        trends = rates[0][:, :-1] - rates[0][:, 1:]
        features = np.hstack(
            [members_of, *rates, trends, np.log((days + 1) / (buyers + 1)) * (family > 0)[:, None]], dtype=np.float32
        )
        neighbours, taste = np.zeros((count, count), np.float32), self.tastes[1]
        for members in (np.flatnonzero(family == index) for index in range(1, len(FAMILIES))):
            if len(members):
                neighbours[np.ix_(members, members)] = _neighbours(taste[:, members])
        return Market(features, ((taste.sum(0) + 1) / known).astype(np.float32), neighbours)

    def context(self, market: Market, clients: np.ndarray | slice) -> list[np.ndarray]:
        """Features that even a pair which never met has, each (clients, targets): related tastes, and the parents'."""
        tastes = [taste[clients] for taste in self.tastes]
        dense = [taste.toarray() for taste in tastes]
        # The dense product is faster from a few entries in a hundred.
        factors = dense if tastes[1].nnz > 0.02 * dense[1].size else tastes
        related = [np.arcsinh(factor @ market.neighbours * (2 / market.usual)) for factor in factors]
        category, price = self.activity.targets.parents
        return [*related, dense[0][:, category], dense[1][:, category], dense[1][:, price]]

    def _matrix(self, values: np.ndarray) -> sparse.csr_array:
        activity = self.activity
        offsets = np.searchsorted(activity.client, np.arange(activity.clients + 1))
        return sparse.csr_array((values, activity.target, offsets), (activity.clients, len(activity.targets.family)))


def _neighbours(taste: sparse.csr_array) -> np.ndarray:
    """EASE: each column's ridge regression on all the others, from one inverse."""
    dense = taste.nnz > 0.02 * taste.shape[0] * taste.shape[1]
    gram = (rows := taste.toarray()).T @ rows if dense else (taste.T @ taste).toarray()
    gram[np.diag_indices_from(gram)] += 10 + NEIGHBOUR_PENALTY * np.count_nonzero(taste.sum(1)) ** 0.5 * np.sqrt(
        np.diag(gram).mean()
    )
    inverse = linalg.inv(gram, assume_a="pos")
    return np.eye(len(gram), dtype=np.float32) - inverse / np.diag(inverse)
