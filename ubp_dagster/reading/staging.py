"""The pass over the data: each source row becomes one canonical row, whose kind is an event type or a reason."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import duckdb

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading import numbers, times
from ubp_dagster.reading.formats import AMOUNTS, IDS, Formats, Shape, sample, settle, shapes_of
from ubp_dagster.reading.mapping import Mapped
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.tables import blaming
from ubp_dagster.source import KINDS, REFUND, Source
from ubp_dagster.sql import literal, render

# Runs a query, keeps its rows under a name, and returns what to select them from.
Keep = Callable[[str, str], str]

EVENT_KINDS = (*KINDS, REFUND)
IMPLAUSIBLE = "date before 1980 or after 2069"
NO_CLIENT = "no client"
UNREAD = "unread "  # with a role, the reason for a row whose value the formats don't cover
UNKNOWN_EVENT = UNREAD + "event"
_COUNTER = "reading_anonymous"
_COLUMNS = {"order": "order_id"} | {role: role for role in (*IDS, "category", "name", "price", "quantity", "query")}


class Tally(NamedTuple):
    day: date
    kind: str
    rows: int
    unpriced: int  # the rows without a price, in a table that has prices
    digest: int


class Skipped(NamedTuple):
    reason: str
    rows: int
    example: str | None = None  # of the values at fault


@dataclass(frozen=True)
class Staged:
    mapped: Mapped
    formats: Formats
    name: str
    rows: str  # what to select them from
    events: list[Tally]
    skipped: list[Skipped]


def stage(db: Connection, tables: list[Mapped], source: Source, like: Reading | None, keep: Keep) -> list[Staged]:
    """Parses the tables, and again any whose failures change what is known about its formats."""
    evidence: list[list[Shape]] = []
    for mapped in tables:
        with blaming(mapped.table.label):
            evidence.append(sample(db, mapped, len(tables)))
    staged: dict[int, Staged] = {}
    while True:
        settled = settle(tables, evidence, source, like)
        stale = [at for at, formats in enumerate(settled) if at not in staged or staged[at].formats != formats]
        if not stale:
            break
        for at in stale:
            staged[at] = _parse(db, tables[at], settled[at], at, source, keep)
            if any(skipped.reason.startswith(UNREAD) for skipped in staged[at].skipped):
                evidence[at] += shapes_of(db, render("reading/unread.sql", rows=staged[at].rows, prefix=UNREAD))
    for formats in settled:
        if formats.doubt:
            raise UserError(formats.doubt)
    return [staged[at] for at in range(len(tables))]


def events_alone(table: Staged, keep: Keep) -> Staged:
    if all(skipped.reason == NO_CLIENT for skipped in table.skipped):
        return table
    name = f"{table.name}_used"
    rows = keep(name, f"from {table.rows} where list_contains({list(EVENT_KINDS)}, kind)")
    return replace(table, name=name, rows=rows)


def tally_events(db: Connection, mapped: Mapped, rows: str) -> list[Tally]:
    """By day and kind, which in staged rows may be a reason."""
    # Hashing the columns that the table leaves empty would double the time.
    roles = {*mapped.columns, *(("price", "quantity") if mapped.columns.keys() & AMOUNTS else ())}
    filled = ["ts", "kind", *(column for role, column in _COLUMNS.items() if role in roles)]
    sql = render("reading/tally.sql", rows=rows, filled=filled, has_prices=mapped.columns.keys() & {"price", "total"})
    return [Tally(*row) for row in db.execute(sql).fetchall()]


def require_time_flags(db: Connection, source: Source) -> None:
    checks = {}
    if source.timezone != "UTC":
        mend = f"--timezone {source.timezone}: no such zone. Use a name such as Europe/Warsaw."
        checks[f"timezone({literal(source.timezone)}, timestamptz '2024-01-01')"] = mend
    if source.time_format and source.time_format not in (times.EPOCH, times.EXCEL):
        mend = f"--time-format {source.time_format}: not a format such as '%d/%m/%Y %H:%M', epoch or excel."
        if "%y" not in source.time_format.lower():
            raise UserError(mend)
        checks[f"try_strptime('', {literal(source.time_format)})"] = mend
    for expression, mend in checks.items():
        try:
            db.execute(f"select cast({expression} as varchar)").fetchall()
        except duckdb.Error as error:
            raise UserError(mend) from error


def _parse(db: Connection, mapped: Mapped, formats: Formats, number: int, source: Source, keep: Keep) -> Staged:
    template = "events" if "client" in mapped.columns else "products"
    query = render(
        f"reading/{template}.sql",
        mapped=mapped,
        columns=mapped.columns,
        formats=formats,
        timezone=source.timezone,
        ids=IDS,
        amounts=AMOUNTS,
        unread=UNREAD,
        implausible=IMPLAUSIBLE,
        no_client=NO_CLIENT,
        counter=_COUNTER,
        numbers=numbers,
    )
    name = f"{template}_{number}"
    db.execute(f"create or replace temp sequence {_COUNTER} minvalue 0 start 0")
    with blaming(mapped.table.label):
        rows = keep(name, query)
    [(anonymous,)] = db.execute(f"select nextval('{_COUNTER}')").fetchall()
    tallies = tally_events(db, mapped, rows) if template == "events" else []
    events = [tally for tally in tallies if tally.kind in EVENT_KINDS]
    skipped = []
    if not events or events != tallies:
        sql = render("reading/skipped.sql", rows=rows, used=[*EVENT_KINDS, "product"], unknown_event=UNKNOWN_EVENT)
        skipped = [Skipped(*row) for row in db.execute(sql).fetchall()]
    skipped += [Skipped(NO_CLIENT, anonymous)] if anonymous else []
    return Staged(mapped, formats, name, rows, events, skipped)
