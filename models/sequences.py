"""Clients' events as flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ubp_dagster.models.ragged import owners, ranges, tally

CODES, BINS = 16, 256  # of a text
PRICE_BUCKETS = 100
NO_PRICE = PRICE_BUCKETS


class Products(NamedTuple):
    """One row per product. Ids are stable 63-bit hashes, 0 where there is none."""

    sku: np.ndarray
    category: np.ndarray
    price: np.ndarray  # bucket, or NO_PRICE
    codes: np.ndarray  # (products, 16), -1 without a name
    rank: np.ndarray  # by popularity in the fitted history, -1 if unseen there


@dataclass(frozen=True)
class Sequences:
    """Client c's events are rows offsets[c]:offsets[c + 1], oldest first. A reference is -1 where there is none."""

    offsets: np.ndarray
    kind: np.ndarray
    seconds: np.ndarray  # since 1970, in the shop's time
    product: np.ndarray  # row of `products`
    url: np.ndarray  # row of `urls`
    query: np.ndarray  # row of `queries`
    products: Products
    urls: np.ndarray  # hashes
    queries: np.ndarray  # (queries, 16) codes
    cutoff: int  # in seconds

    @property
    def clients(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def client(self) -> np.ndarray:
        return owners(self.offsets)

    @cached_property
    def elapsed(self) -> np.ndarray:
        """(events, 2): log(1 + hours since the previous event) and log(1 + days since the first)."""
        first = self.offsets[self.client]
        previous = np.maximum(np.arange(len(first)) - 1, first)
        hours, days = (self.seconds - self.seconds[previous]) / 3600, (self.seconds - self.seconds[first]) / 86_400
        return np.log1p(np.stack([hours, days], axis=1, dtype=np.float32))

    @cached_property
    def age_days(self) -> np.ndarray:
        """0 on the day before the cutoff."""
        return ((self.cutoff - 1 - self.seconds) // 86_400).astype(np.int32)

    def things(self) -> np.ndarray:
        """A stable key for what each event is about: its item, or else its URL, query or price bucket."""
        queries = self.queries.astype(np.int64) @ (1_000_003 ** np.arange(1, 17, dtype=np.int64))  # wraps around
        keys = np.append(self.products.price.astype(np.int64), 0)[self.product]
        for table, rows in ((queries, self.query), (self.urls, self.url), (self.products.sku, self.product)):
            found = np.append(table, 0)[rows]
            keys = np.where(found != 0, found, keys)
        return keys

    def actions(self) -> np.ndarray:
        """A stable key for each event's kind and thing together."""
        return self.things() * 8 + self.kind

    def counts(
        self, keys: np.ndarray, vocabulary: np.ndarray, chosen: np.ndarray | slice = slice(None)
    ) -> sparse.csr_array:
        return tally(self.client[chosen], keys[chosen], self.clients, vocabulary)

    def commonest(self, keys: np.ndarray, most: int) -> np.ndarray:
        """The keys that the most clients have, ascending."""
        distinct = np.unique(keys)
        reach = np.bincount(self.counts(keys, distinct).indices, minlength=len(distinct))
        return np.sort(distinct[np.argsort(-reach, kind="stable")[:most]])

    def keep(self, kept: np.ndarray) -> "Sequences":
        offsets = np.concatenate([[0], np.cumsum(kept)])[self.offsets]
        return replace(self, offsets=offsets, kind=self.kind[kept], seconds=self.seconds[kept],
                       product=self.product[kept], url=self.url[kept], query=self.query[kept])  # fmt: skip

    def masked(self, share: float, random: np.random.Generator) -> "Sequences":
        """Without a random share of the events. A client who would lose all of them loses none."""
        kept = random.random(len(self.kind)) >= share
        return self.keep(kept | (np.bincount(self.client, kept, self.clients) == 0)[self.client])

    def chunks(self, length: int, most: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Starts and lengths of runs of `length` events, counted back from each client's last; `most` per client."""
        counts = -(-np.diff(self.offsets) // length)
        counts = np.minimum(counts, most) if most else counts
        client = np.repeat(np.arange(self.clients), counts)
        stops = self.offsets[client + 1] - length * ranges(np.zeros_like(counts), counts)
        starts = np.maximum(stops - length, self.offsets[client])
        return starts, stops - starts
