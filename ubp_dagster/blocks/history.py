"""Some clients' past, as a catalog describes it: what a block fits on and embeds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.past import Past
from ubp_dagster.database import Connection
from ubp_dagster.models.ragged import sample
from ubp_dagster.sql import render


@dataclass(frozen=True, eq=False)
class History:
    """In queries it is the table `history`, whose clients are numbered 0..clients-1."""

    past: Past
    catalog: Catalog
    rows: np.ndarray  # its clients' numbers in the past, ascending
    kinds: tuple[str, ...] = ()  # all, when empty
    queries: dict[str, str] = field(default_factory=dict)  # the SQL that has been run, by template

    @classmethod
    def of(cls, past: Past, catalog: Catalog) -> "History":
        return cls(past, catalog, np.arange(past.profiled))

    @property
    def clients(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> np.ndarray:
        return self.past.ids[self.rows]

    def only(self, *kinds: str) -> "History":
        return replace(self, kinds=kinds)

    def among(self, clients: np.ndarray) -> "History":
        """Those of its clients, which must ascend."""
        return replace(self, rows=self.rows[clients])

    def under(self, catalog: Catalog) -> "History":
        return replace(self, catalog=catalog)

    def with_others(self, most: int | None = None) -> "History":
        """Adds the most active clients among those who get no profile. For fitting, so it drops bots."""
        stop = self.past.everyone if most is None else min(self.past.everyone, self.past.profiled + most)
        return replace(self, rows=np.concatenate([self.rows, np.arange(self.past.profiled, stop)]))._without_bots()

    def sample(self, events: int) -> "History":
        """A fixed sample of clients, none of them a bot, who have about that many events in all."""
        total = sum(count for kind, count in self.past.counts.items() if not self.kinds or kind in self.kinds)
        return self.among(sample(self.clients, 1 + self.clients * events // max(total, 1)))._without_bots()

    def _without_bots(self) -> "History":
        return (
            replace(self, rows=np.setdiff1d(self.rows, self.past.bots, assume_unique=True)) if self.past.bots else self
        )

    def shards(self) -> Iterator["History"]:
        """One at a time, so that each one's table is dropped before the next is made."""
        return (replace(self, rows=rows) for rows in self.past.shards(self.rows))

    def select(self, template: str, tables: Mapping[str, pa.Table] | None = None, **values: object) -> pa.Table:
        for name, table in (tables or {}).items():
            self._db.register(name, table)
        self.queries[template] = render(template, clients=self.clients, **values)
        # Not execute(): its Arrow result loses the order of `order by`.
        return self._db.sql(self.queries[template]).to_arrow_table()

    @cached_property
    def _db(self) -> Connection:
        db = self.past.db.cursor()  # its temporary tables are its own
        first, last = (int(self.rows[0]), int(self.rows[-1])) if self.clients else (0, -1)
        contiguous = last - first + 1 == self.clients
        db.register("items", self.catalog.items)
        if not contiguous:
            db.register("chosen", pa.table({"client": self.rows, "position": np.arange(self.clients, dtype=np.int32)}))
        return db.execute(
            render(
                "staging/history.sql",
                first=first,
                last=last,
                contiguous=contiguous,
                kinds=self.kinds,
                cutoff=self.past.cutoff,
                price_edges=self.catalog.price_edges,
                in_place=contiguous and self.past.stored,
            )
        )
