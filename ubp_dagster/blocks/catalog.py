"""What the past says about the shop's goods. Every block reads events through it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ubp_dagster.database import Connection
from ubp_dagster.models.text import TextCoder
from ubp_dagster.sql import render
from ubp_dagster.state import State


@dataclass(frozen=True)
class Catalog:
    items: pa.Table  # item, rank, category, name, unit_price, price (its bucket)
    price_edges: list[float] | None  # None where the source's prices are buckets already
    text: TextCoder
    targets: dict[str, dict[str, list]]  # "sku" and "category" -> their "ids" and "popularity"

    def state(self) -> State:
        return vars(replace(self)) | {"text": vars(self.text)}

    @classmethod
    def load(cls, state: State) -> "Catalog":
        return cls(state["items"], state["price_edges"], TextCoder.load(state["text"]), state["targets"])

    @cached_property
    def target_table(self) -> pa.Table:
        lists, ids, shares = [], [], []
        for name, target in self.targets.items():
            lists += [name] * len(target["ids"])
            ids += target["ids"]
            shares += list(np.divide(target["popularity"], sum(target["popularity"]) or 1))
        return pa.table(
            {
                "list": pa.array(lists, pa.string()),
                "id": pa.array(ids, pa.string()),
                "share": pa.array(shares, pa.float64()),
            }
        )

    def extended(self, db: Connection) -> "Catalog":
        """With the items of `db`'s `given_items` that it lacks."""
        if not db.sql("select 1 from given_items limit 1").fetchall():
            return self
        db.register("known_items", self.items)
        db.execute(
            "create or replace temp view new_items as"
            " select item, null::int as rank, category, name, price as unit_price"
            " from given_items anti join known_items using (item)"
        )
        new = db.sql(
            render("staging/priced_items.sql", table="new_items", price_edges=self.price_edges)
        ).to_arrow_table()
        return replace(self, items=pa.concat_tables([self.items, new.cast(self.items.schema)]))
