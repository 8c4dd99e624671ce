"""From source tables to canonical events, items and their record. Files and frames both come through here."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading.accounts import Accounts
from ubp_dagster.reading.flags import require_known_flags, require_time_flags
from ubp_dagster.reading.layouts import CHALLENGE
from ubp_dagster.reading.mapping import ITEMS, Mapped, map_events
from ubp_dagster.reading.overlaps import without_repeats
from ubp_dagster.reading.products import Products, read_products
from ubp_dagster.reading.span import span
from ubp_dagster.reading.staging import EVENT_KINDS, Keep, Staged, stage
from ubp_dagster.reading.summary import Day, Reading
from ubp_dagster.reading.tables import Table
from ubp_dagster.source import REFUND, Source


@dataclass(frozen=True)
class Canonical:
    events: list[Staged]
    items: str  # what to select the items from
    reading: Reading


def canonical(
    db: Connection, tables: list[Table], product_tables: list[Table], source: Source, like: Reading | None, keep: Keep
) -> Canonical:
    require_known_flags(source)
    require_time_flags(db, source)
    if not tables:
        raise UserError(f"{source.data}: is empty.")
    staged = stage(db, map_events(db, tables, product_tables, source, like), source, like, keep)
    staged = without_repeats(db, staged, keep)
    accounts = Accounts.of(staged)
    if not any(table.events for table in staged):
        raise accounts.nothing_usable(staged)
    products = read_products(db, product_tables, staged, source, like, keep)
    reading = _record(staged, accounts, products, source, like)
    return Canonical(staged, products.items, reading)


def _record(
    staged: list[Staged], accounts: Accounts, products: Products, source: Source, like: Reading | None
) -> Reading:
    tables = [table.mapped for table in staged]
    formats = [table.formats for table in staged]
    days = _days(staged)
    first, last = span(days, like)
    counts = {kind: n for kind in EVENT_KINDS if (n := sum(day.counts.get(kind, 0) for day in days.values()))}
    skipped = dict(sorted((+accounts.skipped).items(), key=lambda pair: (-pair[1], pair[0])))
    events = dict(table.whole for table in tables if table.whole)
    events |= {value: kind for found in formats for value, kind in found.kinds.items()}
    layouts = sorted({table.layout for table in tables})
    is_challenge = layouts == [CHALLENGE] or bool(like and like.prices_are_buckets)
    notes = ["Use an unknown event with --event VALUE=TYPE."] if accounts.unknown_events else []
    if strays := sum(sum(days[day].counts.values()) for day in days if not first <= day <= last):
        notes.append(f"Events far outside the dates above ({strays:,}) are kept, and don't move the cutoff.")
    tallies = (tally for table in staged for tally in table.events)
    if unpriced := sum(tally.unpriced for tally in tallies if tally.kind in ("product_buy", REFUND)):
        notes.append(f"Purchases and refunds whose row has no price ({unpriced:,}) are kept.")
    return Reading(
        layout=", ".join(layouts),
        files=[table.table.label for table in tables + products.tables],
        columns=_columns(tables, "") | _columns(products.tables, ITEMS),
        unused_columns=_unused_columns(tables + products.tables),
        events=dict(sorted(events.items())),
        time_formats=sorted({time.pattern for found in formats for time in found.times}),
        day_first=next((found.day_first for found in reversed(formats) if found.day_first is not None), None),
        timezone=source.timezone,
        decimal=next((found.marks[0] for found in reversed(formats) if found.marks), None),
        text_ids=sorted(formats[0].text_ids),
        rows=sum(counts.values()) + sum(skipped.values()),
        counts=counts,
        skipped=skipped,
        unparsed=accounts.unparsed,
        item_rows=products.rows,
        unparsed_items=products.unparsed,
        notes=notes + products.notes,
        first_day=first,
        last_day=last,
        last_purchase_day=max((day for day in days if day <= last and "product_buy" in days[day].counts), default=None),
        prices_are_buckets=is_challenge and products.could_be_buckets,
        simulated=False,
        days=days,
        given_digest=_digest(products.digest),
    )


def _days(staged: list[Staged]) -> dict[date, Day]:
    counts: dict[date, Counter[str]] = defaultdict(Counter)
    sums: Counter[date] = Counter()
    for tally in (tally for table in staged for tally in table.events):
        counts[tally.day][tally.kind] += tally.rows
        sums[tally.day] += tally.digest
    return {day: Day(counts=dict(sorted(counts[day].items())), digest=_digest(sums[day])) for day in sorted(counts)}


def _digest(sum_of_hashes: int) -> str:
    return hashlib.sha256(str(sum_of_hashes).encode()).hexdigest()[:24]


def _columns(tables: list[Mapped], prefix: str) -> dict[str, str]:
    return {prefix + role: column.name for table in tables for role, column in table.columns.items()}


def _unused_columns(tables: list[Mapped]) -> list[str]:
    names = (column.name for table in tables for column in table.table.columns)
    used = {column.name for table in tables for column in table.columns.values()}
    return list(dict.fromkeys(name for name in names if name and name not in used.union(*(n.split("+") for n in used))))
