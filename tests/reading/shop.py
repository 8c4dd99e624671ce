"""A seeded event log, the canonical rows that it stands for, and the means to write and read it."""

import csv
import io
import random
import tempfile
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ubp_dagster.database import connect
from ubp_dagster.reading.read import read
from ubp_dagster.reading.stored import open_events
from ubp_dagster.reading.summary import Reading
from ubp_dagster.source import Source

KIND_OF = {"view": "page_visit", "cart": "add_to_cart", "purchase": "product_buy"}
NAMES = ("Crème brûlée", 'Nail, 5" long', "Tea; green", "Größe M", "O'Neill cap", "Plain mug")


class Event(NamedTuple):
    client: int | str
    ts: datetime
    kind: str = "product_buy"
    order_id: str | None = None
    item: int | str | None = None
    category: str | None = None
    name: str | None = None
    price: float | None = None
    quantity: float = 1.0
    url: int | str | None = None
    query: str | None = None


class Result(NamedTuple):
    reading: Reading
    events: Counter
    items: list

    def column(self, name):
        return sorted((getattr(event, name) for event in self.events.elements()), key=lambda v: (v is None, v))


def log(seed, count=120, days=60):
    """Rows in time order, about one in ten of them an exact repeat."""
    rng = random.Random(seed)
    rows = []
    for second in sorted(rng.sample(range(days * 86400), count)):
        item = rng.randrange(len(NAMES))
        row = {
            "customer_id": rng.randrange(1, 30),
            "timestamp": datetime(2024, 1, 1) + timedelta(seconds=second),
            "event": rng.choice(list(KIND_OF)),
            "sku": 100 + item,
            "name": NAMES[item],
            "price": rng.randrange(1, 300_000) / 100,
            "quantity": rng.randrange(1, 4),
        }
        rows += [row] * (2 if rng.random() < 0.1 else 1)
    return rows


def expected(rows):
    return Counter(
        Event(
            row["customer_id"],
            row["timestamp"],
            KIND_OF[row["event"]],
            item=row["sku"],
            name=row["name"],
            price=row["price"],
            quantity=row["quantity"],
        )
        for row in rows
    )


def rewritten(rows, column, write):
    return [row | {column: write(row[column])} for row in rows]


def as_text(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write(path, content):
    """`content` is bytes, text or rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = as_text(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_path(path, like=None, **flags):
    with connect() as db, tempfile.TemporaryDirectory() as out:
        reading = read(Source(data=str(path), **flags), db, Path(out), like)
        open_events(db, Path(out))
        events = db.execute(f"select {', '.join(Event._fields)} from events").fetchall()
        items = db.execute(f"from '{out}/items.parquet'").fetchall()
        assert Reading.load(Path(out)) == reading
    assert Counter(event[2] for event in events) == reading.counts
    return Result(reading, Counter(Event(*event) for event in events), items)
