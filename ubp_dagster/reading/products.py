"""The product table: one row per item, keyed as the events are."""

from dataclasses import dataclass, field

from ubp_dagster.database import Connection
from ubp_dagster.reading.accounts import Accounts
from ubp_dagster.reading.mapping import Mapped, map_products
from ubp_dagster.reading.staging import Keep, Staged, stage
from ubp_dagster.reading.summary import Reading, Unparsed
from ubp_dagster.reading.tables import Table
from ubp_dagster.source import Source
from ubp_dagster.sql import render


@dataclass(frozen=True)
class Products:
    items: str  # what to select the canonical rows from
    tables: list[Mapped] = field(default_factory=list)
    rows: int = 0
    unparsed: list[Unparsed] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    could_be_buckets: bool = True
    digest: int = 0


def read_products(
    db: Connection, tables: list[Table], events: list[Staged], source: Source, like: Reading | None, keep: Keep
) -> Products:
    if not tables:
        return Products(f"({render('reading/items.sql', tables=[], integer_keys=False)})")
    with_items = [table for table in events if "item" in table.mapped.columns]
    by_name = any(table.mapped.columns["item"] == table.mapped.columns.get("name") for table in with_items)
    mapped = [map_products(db, table, by_name, source, like) for table in tables]
    staged = stage(db, mapped, source, like, keep)
    accounts = Accounts.of(staged)
    integer_keys = "item" not in events[0].formats.text_ids
    items = keep("items", render("reading/items.sql", tables=staged, integer_keys=integer_keys))
    [(keyed, distinct, could_be_buckets, digest, is_used)] = db.execute(
        render("reading/item_facts.sql", tables=staged, items=items, events=with_items)
    ).fetchall()

    rows = keyed + accounts.skipped["no item"] + accounts.unsplit
    remarks = {
        f"{keyed - distinct:,} rows repeat an item, whose fullest row is kept.": keyed > distinct,
        f"{rows - keyed:,} rows name no item.": rows > keyed,
        "none of its items is in the events. Name its key with --column items.item=NAME.": distinct and not is_used,
    }
    notes = [f"{tables[0].label}: {remark}" for remark, applies in remarks.items() if applies]
    return Products(items, mapped, rows, accounts.unparsed, notes, could_be_buckets, digest)
