"""The exports that are known without flags, and product tables."""

import json
from collections import Counter
from datetime import datetime

import numpy as np
import pandas as pd

from tests.reading.shop import Event, read_path, write
from ubp_dagster.database import connect
from ubp_dagster.reading.files import source_files
from ubp_dagster.reading.read import read
from ubp_dagster.source import Source

NOON = datetime(2024, 1, 5, 12)
SHOPIFY = """\
Name,Email,Financial Status,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Cancelled at
#1,ann@example.com,paid,25.00,2024-01-05 07:00:00 -0500,2,Mug,10.00,M1,
#1,,,,,1,Gift wrap,5.00,,
#2,bob@example.com,refunded,10.00,2024-01-05 07:00:00 -0500,1,Mug,10.00,M1,2024-01-07 07:00:00 -0500
#3,bob@example.com,refunded,15.00,2024-01-05 07:00:00 -0500,1,Mug,10.00,M1,
#3,,,,,1,Gift wrap,5.00,,
#4,,paid,10.00,2024-01-05 07:00:00 -0500,1,Mug,10.00,M1,
"""
ORDERS = "user,date,sku,qty\n1,2024-01-05,10,1\n1,2024-01-06,11,1\n"


def test_shopify_lines_take_their_orders_fields_and_a_cancellation_has_its_own_time(read_csv):
    result = read_csv(SHOPIFY)
    cancelled = Event("bob@example.com", NOON, order_id="#2", item="M1", name="Mug", price=10)
    assert result.events == Counter(
        [
            Event("ann@example.com", NOON, order_id="#1", item="M1", name="Mug", price=10, quantity=2),
            Event("ann@example.com", NOON, order_id="#1", item="Gift wrap", name="Gift wrap", price=5),
            cancelled,
            cancelled._replace(kind="refund", ts=datetime(2024, 1, 7, 12)),
        ]
    )
    assert result.reading.skipped == {"order cancelled or refunded": 2, "no client": 1}


def test_ga4_gives_one_event_per_item(read_csv):
    def event(name, key, value, items):
        parameters = [{"key": "other", "value": {"int_value": "3"}}, {"key": key, "value": {"string_value": value}}]
        common = {"user_pseudo_id": "12.50", "user_id": None, "event_timestamp": "1704456000000000"}
        return common | {"event_date": "20240105", "event_name": name, "event_params": parameters, "items": items}

    bought = [{"item_id": "A", "price": 2.5, "quantity": "2"}, {"item_id": "(not set)", "item_name": "Cap"}]
    lines = [
        event("purchase", "page_location", "/done", bought),
        event("view_search_results", "search_term", "cap", []),
    ]
    assert read_csv("\n".join(map(json.dumps, lines)), "ga4.jsonl").events == Counter(
        [
            Event("12.50", NOON, item="A", price=2.5, quantity=2, url="/done"),
            Event("12.50", NOON, item="Cap", name="Cap", url="/done"),
            Event("12.50", NOON, "search_query", query="cap"),
        ]
    )


def test_rees46_takes_the_category_that_is_always_filled(read_csv):
    header = "event_time,event_type,product_id,category_id,category_code,brand,price,user_id,user_session\n"
    [event] = read_csv(header + "2024-01-05 12:00:00 UTC,remove_from_cart,5,1487580012121948301,,x,3.97,9,s").events
    assert event == Event(9, NOON, "remove_from_cart", item=5, category="1487580012121948301", price=3.97)


def test_retailrocket_is_read_without_its_side_tables(tmp_path):
    write(tmp_path / "events.csv", "timestamp,visitorid,event,itemid,transactionid\n1704456000000,9,transaction,5,77")
    write(tmp_path / "category_tree.csv", "categoryid,parentid\n1,2")
    write(tmp_path / "item_properties_part1.csv", "timestamp,itemid,property,value\n1,2,3,4")
    assert list(read_path(tmp_path).events) == [Event(9, NOON, order_id="77", item=5)]


def test_a_split_challenge_folder_gives_its_history_and_lists_and_not_its_labels(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    for folder in (data / "input", data / "target", out):
        folder.mkdir(parents=True)
    bought = pd.DataFrame({"client_id": [1, 2], "timestamp": [str(NOON), "2024-02-01 00:00:00"], "sku": [5, 5]})
    bought.to_parquet(data / "product_buy.parquet")
    bought[:1].to_parquet(data / "input/product_buy.parquet")
    bought[:0].to_parquet(data / "input/add_to_cart.parquet")
    pd.DataFrame({"sku": [5], "category": [7], "price": [99], "name": ["[1 2]"]}).to_parquet(
        data / "product_properties.parquet"
    )
    np.save(data / "input/relevant_clients.npy", [2, 1])

    before = read_path(data)
    assert (list(before.events), before.items) == ([Event(1, NOON, item=5)], [("5", "7", 99, "[1 2]")])
    assert before.reading.prices_are_buckets
    assert data / "product_buy.parquet" not in source_files(Source(data=str(data)))
    np.save(data / "target/propensity_sku.npy", [5])
    with connect() as db:
        assert read(Source(data=str(data)), db, out).given_digest != before.reading.given_digest
    assert {path.name: np.load(path).tolist() for path in (out / "lists").iterdir()} == {
        "relevant_clients.npy": [2, 1],
        "propensity_sku.npy": [5],
    }


def test_a_product_table_neither_drops_nor_multiplies_events(tmp_path, read_csv):
    items = write(tmp_path / "stock.csv", "SKU;Title;Price\n10.0;Mug;\n10.0;Mug;2,50 €\n12.0;Cap;n/a\n;Lost;1")
    result = read_csv(ORDERS, items=str(items))
    assert result.column("item") == [10, 11]
    assert result.items == [("10", None, 2.5, "Mug"), ("12", None, None, "Cap")]
    assert "1 rows repeat an item" in result.reading.describe()
    assert (result.reading.item_rows, result.reading.prices_are_buckets) == (4, False)


def test_items_known_by_name_alone_are_keyed_by_name(tmp_path, read_csv):
    items = write(tmp_path / "stock.csv", "id,name,category\n1,Mug,Kitchen")
    result = read_csv("user,date,product name,qty\n1,2024-01-05,Mug,1", items=str(items))
    assert (result.column("item"), result.items) == (["Mug"], [("Mug", "Kitchen", None, "Mug")])


def test_a_product_table_that_matches_no_event_is_pointed_out(tmp_path, read_csv):
    items = str(write(tmp_path / "stock.csv", "id,ref,category\n1,10,Kitchen"))
    assert "--column items.item=NAME" in read_csv(ORDERS, items=items).reading.describe()
    mended = read_csv(ORDERS, items=items, columns={"items.item": "ref"})
    assert (mended.items, mended.reading.notes) == ([("10", "Kitchen", None, None)], [])
