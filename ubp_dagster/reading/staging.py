"""The pass over the data: each source row becomes one canonical row, whose kind is an event type or a reason."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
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
from ubp_dagster.reading.vocabulary import NULLS, UNDONE_STATUSES
from ubp_dagster.source import KINDS, REFUND, Source
from ubp_dagster.sql import literal, render

# Runs a query, keeps its rows under a name, and returns what to select them from.
Keep = Callable[[str, str], str]

EVENT_KINDS = (*KINDS, REFUND)
IMPLAUSIBLE = "date before 1980 or after 2069"
UNREAD = "unread "  # with a role, the kind of a row whose value the formats don't cover


class Tally(NamedTuple):
    day: date | None
    kind: str
    rows: int
    digest: int
    example: str | None


@dataclass(frozen=True)
class Staged:
    mapped: Mapped
    formats: Formats
    name: str
    rows: str  # what to select them from
    tallies: list[Tally]

    def count(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for tally in self.tallies:
            counts[tally.kind] += tally.rows
        return counts


def stage(
    db: Connection, tables: list[Mapped], source: Source, like: Reading | None, keep: Keep, template: str
) -> list[Staged]:
    """Parses the tables, and again any whose failures change what is known about its formats."""
    evidence: list[list[Shape]] = []
    for mapped in tables:
        with blaming(mapped.table.label):
            evidence.append(sample(db, mapped))
    staged: dict[int, Staged] = {}
    while True:
        settled = settle(tables, evidence, source, like)
        stale = [at for at, formats in enumerate(settled) if at not in staged or staged[at].formats != formats]
        if not stale:
            break
        for at in stale:
            name = f"{template}_{at}"
            with blaming(tables[at].table.label):
                rows = keep(name, _parsing(template, tables[at], settled[at], source))
            staged[at] = Staged(tables[at], settled[at], name, rows, tally(db, rows, template))
            if any(found.kind.startswith(UNREAD) for found in staged[at].tallies):
                unread = render("reading/unread.sql", rows=rows, prefix=UNREAD)
                evidence[at] += shapes_of(db, unread)
    for formats in settled:
        if formats.doubt:
            raise UserError(formats.doubt)
    return [staged[at] for at in range(len(tables))]


def tally(db: Connection, rows: str, template: str = "events") -> list[Tally]:
    sql = render("reading/tally.sql", rows=rows, are_events=template == "events")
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


def _parsing(template: str, mapped: Mapped, formats: Formats, source: Source) -> str:
    return render(
        f"reading/{template}.sql",
        mapped=mapped,
        columns=mapped.columns,
        formats=formats,
        timezone=source.timezone,
        ids=IDS,
        amounts=AMOUNTS,
        unread=UNREAD,
        implausible=IMPLAUSIBLE,
        nulls=NULLS,
        undone=UNDONE_STATUSES,
        numbers=numbers,
    )
