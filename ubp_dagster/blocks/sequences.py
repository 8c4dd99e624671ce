"""A history as the flat arrays that sequence, graph and word models read."""

from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ubp_dagster.blocks.history import History
from ubp_dagster.models.sequences import NO_PRICE, Products, Sequences
from ubp_dagster.source import KINDS

# Several blocks read the same history when a saved model embeds it.
_read: WeakKeyDictionary[History, Sequences] = WeakKeyDictionary()


def sequences_of(history: History) -> Sequences:
    if history not in _read:
        _read[history] = _query(history)
    return _read[history]


def _query(history: History) -> Sequences:
    events = history.select("sequences/events.sql", kinds=KINDS)
    products = history.select("sequences/products.sql", no_price=NO_PRICE)
    queries = history.select("sequences/queries.sql")
    urls = np.unique(events["url"].to_numpy())
    urls = urls[urls != 0]

    def rows(column: str, keys: np.ndarray) -> np.ndarray:
        return pc.index_in(events[column], pa.array(keys)).fill_null(-1).to_numpy()

    text = history.catalog.text
    sku, category, price, rank = (products[name].to_numpy() for name in ("sku", "category", "price", "rank"))
    return Sequences(
        offsets=np.searchsorted(events["client"].to_numpy(), np.arange(history.clients + 1)),
        kind=events["kind"].to_numpy(),
        seconds=events["seconds"].to_numpy(),
        product=rows("product", products["key"].to_numpy()),
        url=rows("url", urls),
        query=rows("query", queries["key"].to_numpy()),
        products=Products(sku, category, price, text.codes(products["name"].combine_chunks()), rank),
        urls=urls,
        queries=text.codes(queries["query"].combine_chunks()),
        cutoff=int(np.datetime64(history.past.cutoff, "s").astype(np.int64)),
    )
