"""Small shops for the tests, and ways to run the command on them."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd

from ubp_dagster.source import KINDS

COMMAND = [sys.executable, "-m", "ubp_dagster.cli"]
QUICK = {"blocks": "rfm,window_features", "size": "tiny", "quiet": True}


def orders_of(shop):
    parts = [pd.read_parquet(shop / f"{kind}.parquet").assign(event=kind) for kind in KINDS]
    events = pd.concat(parts, ignore_index=True).merge(pd.read_parquet(shop / "product_properties.parquet"), how="left")

    def text(column, prefix):
        return (prefix + events[column].astype("Int64").astype(str)).where(events[column].notna())

    return pd.DataFrame({
        "client_id": text("client_id", "c"),
        "timestamp": pd.to_datetime(events.timestamp),
        "event": events.event,
        "sku": text("sku", "s"),
        "name": text("sku", "=mug <b>"),
        "category": text("category", "aisle "),
        "price": events.price + 0.99,
        "url": text("url", "/page/"),
        "query": "red thing" + events["query"].str[1:4],
    }).sort_values(["timestamp", "client_id"], ignore_index=True)  # fmt: skip


def ubp(*arguments, cwd=None, **environment):
    """In a process of its own."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=600)


def vectors(table):
    return np.stack(table["embedding"].to_numpy())


def stored(home):
    return {path.name for path in (home / "results").iterdir()}
