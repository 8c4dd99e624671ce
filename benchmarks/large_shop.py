"""Random logs with the layout and the published counts of the RecSys Challenge 2025, for timing alone."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ubp_dagster.models.ragged import batches
from ubp_dagster.models.sequences import BINS, CODES, PRICE_BUCKETS

# Kind -> its events, its column, and that column's distinct values.
EVENTS = {
    "product_buy": (1.7e6, "sku", 1.2e6),
    "add_to_cart": (5.2e6, "sku", 1.2e6),
    "remove_from_cart": (1.7e6, "sku", 1.2e6),
    "page_visit": (150.7e6, "url", 15e6),
    "search_query": (9.6e6, "query", 3e6),
}
CLIENTS, PROFILED, CATEGORIES, DAYS = 19e6, 1e6, 6800, 140
PROFILED_SHARE = 0.3  # of the events
START = np.datetime64("2022-06-23T00:00:00")


def generate(folder: Path, share: float) -> Path:
    random, profiled, items = np.random.default_rng(0), int(PROFILED * share), int(EVENTS["product_buy"][2] * share)
    activity = np.cumsum(random.lognormal(0, 1.45, profiled))  # a median of 18 events where the mean is 51

    def popular(count: int, values: float) -> np.ndarray:
        return (values ** np.sqrt(random.random(count))).astype(int) - 1

    def texts(count: int) -> pa.Array:
        columns = [pa.array(column).cast(pa.string()) for column in random.integers(BINS, size=(CODES, count))]
        return pc.binary_join_element_wise("[", pc.binary_join_element_wise(*columns, " "), "]", "")

    def events(count: int, column: str, values: float, queries: pa.Array) -> pa.Table:
        listed = activity.searchsorted(random.random(count) * activity[-1])
        others = random.integers(profiled, int(CLIENTS * share), count)
        chosen = popular(count, values)
        return pa.table({
            "client_id": np.where(random.random(count) < PROFILED_SHARE, listed, others),
            "timestamp": pa.array(START + random.integers(DAYS * 86_400, size=count)).cast(pa.string()),
            column: queries.take(chosen) if column == "query" else chosen,
        })  # fmt: skip

    (folder / "input").mkdir(parents=True)
    np.save(folder / "input/relevant_clients.npy", np.arange(profiled))
    products = {"sku": np.arange(items), "category": popular(items, CATEGORIES), "name": texts(items)}
    products["price"] = random.integers(PRICE_BUCKETS, size=items)
    pq.write_table(pa.table(products), folder / "product_properties.parquet")
    queries = texts(int(EVENTS["search_query"][2] * share))
    for kind, (count, column, values) in EVENTS.items():
        with pq.ParquetWriter(folder / f"{kind}.parquet", events(1, column, 2, queries).schema) as file:
            for rows in batches(int(count * share), 1_000_000):
                file.write_table(events(rows.stop - rows.start, column, values * share, queries))
    return folder
