from collections import Counter
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from tests.reading.shop import Event, expected, log, read_path
from ubp_dagster.database import connect
from ubp_dagster.errors import UserError
from ubp_dagster.reading.frames import read_frame, save_frame
from ubp_dagster.source import Source

FRAMES = {
    "pandas": lambda frame: frame,
    "arrow": pa.Table.from_pandas,
    "strings": lambda frame: frame.astype(str),
    "narrow types": lambda frame: frame.astype({"event": "category", "price": "float32", "customer_id": "uint8"}),
    "zoned": lambda frame: frame.assign(timestamp=frame.timestamp.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "nanoseconds": lambda frame: frame.assign(timestamp=frame.timestamp.dt.as_unit("ns").dt.tz_localize("UTC")),
    "indexed by time": lambda frame: frame.set_index("timestamp"),
    "mixed cells": lambda frame: frame.assign(price=[str(p) if at % 2 else p for at, p in enumerate(frame.price)]),
}


@pytest.fixture
def db():
    with connect() as connection:
        yield connection


def events_on(db):
    return Counter(Event(*row) for row in db.execute(f"select {', '.join(Event._fields)} from events").fetchall())


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_gives_the_events_of_its_clean_twin(db, form, seed):
    read_frame(FRAMES[form](pd.DataFrame(log(seed))), Source(), db)
    assert events_on(db) == expected(log(seed))


def test_a_second_frame_replaces_the_first_and_leaves_nothing_else(db):
    read_frame(pd.DataFrame(log(0)), Source(), db)
    with_anonymous = pd.DataFrame([*log(1), log(1)[0] | {"customer_id": None}])
    reading = read_frame(with_anonymous, Source(), db, pd.DataFrame({"sku": [100], "category": ["Desserts"]}))
    assert (events_on(db), reading.skipped) == (expected(log(1)), {"no client": 1})
    assert db.execute("from given_items").fetchall() == [("100", "Desserts", None, None)]
    assert db.execute("show tables").fetchall() == [("events",), ("given_items",)]


def test_one_clients_frame_is_read_as_the_shops_was(db):
    shop = pd.DataFrame({"who": ["1", "2"], "date": ["03/04/2024", "13/04/2024"], "event": [4, 4]})
    like = read_frame(shop, Source(columns={"client": "who"}, events={"4": "purchase"}), db)
    read_frame(shop[:1], Source(), db, like=like)
    assert list(events_on(db)) == [Event(1, datetime(2024, 4, 3))]


def test_ids_that_a_float_has_rounded_are_refused(db):
    with pytest.raises(UserError, match="rounded"):
        read_frame(pd.DataFrame({"user": [2**53 + 1, None], "date": "2024-01-05", "qty": 1}), Source(), db)


def test_a_saved_frame_is_named_by_its_content(tmp_path):
    first, again, other = (save_frame(pd.DataFrame(log(seed)), tmp_path) for seed in (0, 0, 1))
    assert first == again
    assert sorted(tmp_path.iterdir()) == sorted([first, other])
    assert read_path(first).events == expected(log(0))
