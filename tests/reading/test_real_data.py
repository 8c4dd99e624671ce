"""Real exports, from the folder in UBP_TEST_DATA, against counts made with pandas."""

import os
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from ubp_dagster.database import connect
from ubp_dagster.reading.read import read
from ubp_dagster.reading.stored import open_events
from ubp_dagster.source import KINDS, Source

DATA = Path(os.environ.get("UBP_TEST_DATA", ""))
pytestmark = pytest.mark.skipif("UBP_TEST_DATA" not in os.environ, reason="UBP_TEST_DATA is not set")

KIND_OF = {kind: kind for kind in (*KINDS, "refund")} | {
    "view": "page_visit",
    "page_view": "page_visit",
    "view_item": "page_visit",
    "view_search_results": "search_query",
    "cart": "add_to_cart",
    "buy": "product_buy",
    "purchase": "product_buy",
}


def online_retail(path):
    rows = pd.read_csv(path)
    return rows.CustomerID, rows.InvoiceDate, (rows.Quantity > 0).map({True: "buy", False: "refund"})


def ga4_nested(path):
    rows = pd.read_parquet(path, columns=["user_pseudo_id", "event_timestamp", "event_name", "items"]).explode("items")
    return rows.user_pseudo_id, pd.to_datetime(rows.event_timestamp, unit="us"), rows.event_name


def diginetica(path):
    rows = pd.read_csv(path, sep=";").assign(event="view")
    return rows.user_id, rows.eventdate, rows.event


def challenge(path):
    rows = pd.concat(pd.read_csv(path / f"{kind}.csv").assign(event=kind) for kind in KINDS)
    return rows.client_id, rows.timestamp, rows.event


def plain(load, *columns):
    return lambda path: [values for _, values in load(path)[list(columns)].items()]


# Each row's client, time and event name.
ROWS = {
    "online_retail.csv.gz": online_retail,
    "ga4_shop.parquet": plain(pd.read_parquet, "user_id", "event_time", "event_type"),
    "retailrocket.parquet": plain(pd.read_parquet, "user_id", "timestamp", "event"),
    "exports/ga4_nested.parquet": ga4_nested,
    "exports/rees46.csv": plain(pd.read_csv, "user_id", "event_time", "event_type"),
    "exports/diginetica_views.csv": diginetica,
    "synerise_heads": challenge,
}


@pytest.mark.parametrize("name", ROWS)
def test_counts_by_day_and_kind_match_an_independent_count(tmp_path, name):
    clients, times, names = (values.to_numpy() for values in ROWS[name](DATA / name))
    rows = pd.DataFrame({"client": clients, "day": pd.to_datetime(times).date, "kind": pd.Series(names).map(KIND_OF)})
    events = rows.dropna()
    source = Source(data=str(DATA / name), events={"*": "view"} if "diginetica" in name else {})
    with connect() as db:
        reading = read(source, db, tmp_path)
        open_events(db, tmp_path)
        [(distinct,)] = db.execute("select count(distinct client) from events").fetchall()
    counts = {(day, kind): count for day, facts in reading.days.items() for kind, count in facts.counts.items()}
    assert counts == Counter(zip(events.day, events.kind, strict=True))
    assert (reading.rows, distinct, reading.unparsed) == (len(rows), events.client.nunique(), [])
