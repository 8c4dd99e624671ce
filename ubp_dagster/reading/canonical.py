"""From source tables to canonical events, items and their record. Files and frames both come through here."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading.accounts import Accounts
from ubp_dagster.reading.layouts import CHALLENGE
from ubp_dagster.reading.mapping import ITEMS, Mapped, map_events, require_known_flags
from ubp_dagster.reading.products import Products, read_products
from ubp_dagster.reading.pruning import events_in, plausible_days, superseded
from ubp_dagster.reading.staging import EVENT_KINDS, Keep, Staged, Tally, require_time_flags, stage, tally
from ubp_dagster.reading.summary import Day, Reading
from ubp_dagster.reading.tables import Table
from ubp_dagster.source import Source
from ubp_dagster.sql import render


@dataclass(frozen=True)
class Canonical:
    events: list[str]  # the names under which the events were kept
    items: str  # what to select the items from
    reading: Reading


def canonical(
    db: Connection, tables: list[Table], product_tables: list[Table], source: Source, like: Reading | None, keep: Keep
) -> Canonical:
    require_known_flags(source)
    require_time_flags(db, source)
    if not tables:
        raise UserError(f"{source.data}: is empty.")
    staged = stage(db, map_events(db, tables, product_tables, source, like), source, like, keep, "events")
    accounts = Accounts.of(db, staged)
    if not any(events_in(table.tallies) for table in staged):
        raise accounts.nothing_usable(staged)
    names, tallies = _events_alone(db, staged, like, keep, accounts.skipped)
    products = read_products(db, product_tables, staged, source, like, keep)
    return Canonical(names, products.items, _record(staged, tallies, accounts, products, source, like))


def _events_alone(
    db: Connection, staged: list[Staged], like: Reading | None, keep: Keep, skipped: Counter[str]
) -> tuple[list[str], list[Tally]]:
    """Rewrites the tables that hold anything but events, and adds what it prunes to `skipped`."""
    first, last = plausible_days(staged, like)
    newer = superseded(db, staged)
    names, tallies = [], []
    for at, table in enumerate(staged):
        events = events_in(table.tallies)
        kept = [found for day, found in events if first <= day <= last]
        skipped["date far from all the others"] += sum(found.rows for day, found in events if not first <= day <= last)
        name = table.name
        if len(kept) < len(table.tallies) or at in newer:
            name += "_used"
            sql = render("reading/used.sql", rows=table.rows, first=first, last=last, newer=newer.get(at))
            rows = keep(name, sql)
            if at in newer:
                before, kept = kept, tally(db, rows)
                skipped["also in an overlapping file"] += sum(t.rows for t in before) - sum(t.rows for t in kept)
        names.append(name)
        tallies += kept
    return names, tallies


def _record(
    staged: list[Staged],
    tallies: list[Tally],
    accounts: Accounts,
    products: Products,
    source: Source,
    like: Reading | None,
) -> Reading:
    tables = [table.mapped for table in staged]
    formats = [table.formats for table in staged]
    days = _days(tallies)
    counts = {kind: rows for kind in EVENT_KINDS if (rows := sum(day.counts.get(kind, 0) for day in days.values()))}
    skipped = dict(sorted((+accounts.skipped).items(), key=lambda pair: (-pair[1], pair[0])))
    events = dict(table.whole for table in tables if table.whole)
    events |= {value: kind for found in formats for value, kind in found.kinds.items()}
    layouts = sorted({table.layout for table in tables})
    is_challenge = layouts == [CHALLENGE] or bool(like and like.prices_are_buckets)
    notes = ["Use an unknown event with --event VALUE=TYPE."] if accounts.unknown_events else []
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
        rows=sum(counts.values()) + sum(skipped.values()),
        counts=counts,
        skipped=skipped,
        unparsed=accounts.unparsed,
        item_rows=products.rows,
        unparsed_items=products.unparsed,
        notes=notes + products.notes,
        first_day=min(days),
        last_day=max(days),
        last_purchase_day=max((day for day in days if "product_buy" in days[day].counts), default=None),
        prices_are_buckets=is_challenge and products.could_be_buckets,
        simulated=False,
        days=days,
        given_digest=_digest(products.digest),
    )


def _days(tallies: list[Tally]) -> dict[date, Day]:
    counts: dict[date, Counter[str]] = defaultdict(Counter)
    sums: Counter[date] = Counter()
    for day, found in events_in(tallies):
        counts[day][found.kind] += found.rows
        sums[day] += found.digest
    return {day: Day(counts=dict(sorted(counts[day].items())), digest=_digest(sums[day])) for day in sorted(counts)}


def _digest(sum_of_hashes: int) -> str:
    return hashlib.sha256(str(sum_of_hashes).encode()).hexdigest()[:24]


def _columns(tables: list[Mapped], prefix: str) -> dict[str, str]:
    return {prefix + role: column.name for table in tables for role, column in table.columns.items()}


def _unused_columns(tables: list[Mapped]) -> list[str]:
    names = (column.name for table in tables for column in table.table.columns)
    used = {column.name for table in tables for column in table.columns.values()}
    return list(dict.fromkeys(name for name in names if name and name not in used.union(*(n.split("+") for n in used))))
