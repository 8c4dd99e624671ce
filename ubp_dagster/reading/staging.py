"""The pass over the data: each source row becomes one canonical row, whose kind is an event type or a reason."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading import numbers
from ubp_dagster.reading.delimited import malformed_lines
from ubp_dagster.reading.formats import AMOUNTS, IDS, Formats, Shape, sample, settle, shapes_of
from ubp_dagster.reading.mapping import Mapped
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.tables import blaming
from ubp_dagster.source import KINDS, REFUND, Source
from ubp_dagster.sql import render

# Runs a query, keeps its rows under a name, and returns what to select them from.
Keep = Callable[[str, str], str]

EVENT_KINDS = (*KINDS, REFUND)
IMPLAUSIBLE = "date before 1980 or after 2069"
NO_CLIENT = "no client"
UNREAD = "unread "  # with a role, the reason for a row whose value the formats don't cover
UNKNOWN_EVENT = UNREAD + "event"
_COUNTER = "reading_anonymous"
_COLUMNS = {"order": "order_id"} | {role: role for role in (*IDS, "category", "name", "price", "quantity", "query")}
_BLANKS = {
    **dict.fromkeys(("order_id", "category", "name"), "null::varchar"),
    **dict.fromkeys(("item", "url"), "null::bigint"),
    "price": "null::double",
    "quantity": "1::double",
}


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
    kept: str  # what to select the filled columns from
    blanks: dict[str, str]  # the others' values. Writing them would take as long as all the rest
    events: list[Tally]
    skipped: list[Skipped]
    malformed: tuple[int, int, str]  # see `malformed_lines`

    @property
    def rows(self) -> str:
        """What to select the canonical rows from."""
        return f"(select *, {', '.join(f'{value} as {name}' for name, value in self.blanks.items())} from {self.kept})"


def stage(db: Connection, tables: list[Mapped], source: Source, like: Reading | None, keep: Keep) -> list[Staged]:
    """Parses the tables, and again any whose failures change what is known about its formats."""
    evidence: list[list[Shape]] = []
    for mapped in tables:
        with blaming(mapped.table.label):
            evidence.append(sample(db, mapped, len(tables)))
    passes: dict[int, _Pass] = {}
    while True:
        settled = settle(tables, evidence, source, like)
        stale = [at for at, formats in enumerate(settled) if at not in passes or passes[at].formats != formats]
        if not stale:
            break
        for at in stale:
            passes[at] = _Pass(db, tables[at], settled[at], at, source, keep)
            evidence[at] += [Shape(*shape) for shape in passes[at].findings["unread"]]
    for formats in settled:
        if formats.doubt:
            raise UserError(formats.doubt)
    return [passes[at].staged() for at in range(len(tables))]


def tally_events(db: Connection, mapped: Mapped, rows: str) -> list[Tally]:
    """By day and kind, which in staged rows may be a reason."""
    sql = render(
        "reading/tally.sql", rows=rows, filled=_filled(mapped), has_prices=mapped.columns.keys() & {"price", "total"}
    )
    return [Tally(*row) for row in db.execute(sql).fetchall()]


@dataclass(frozen=True)
class _Pass:
    """Over one table, in one set of formats. It runs at most once, and not at all where the table remembers it."""

    db: Connection
    mapped: Mapped
    formats: Formats
    number: int
    source: Source
    keep: Keep

    @cached_property
    def findings(self) -> dict[str, Any]:
        findings: dict[str, Any] = self.mapped.table.memory.answer(self._query, lambda: self._run[1])
        return findings

    def staged(self) -> Staged:
        return Staged(
            self.mapped,
            self.formats,
            self.mapped.table.memory.rows(self._query, self._usable_rows),
            self._blanks,
            [Tally(date.fromisoformat(day), *rest) for day, *rest in self.findings["events"]],
            [Skipped(*skipped) for skipped in self.findings["skipped"]],
            tuple(self.findings["malformed"]),
        )

    def _usable_rows(self) -> str:
        rows, findings = self._run
        if self._template == "products" or all(skipped.reason == NO_CLIENT for skipped in findings["skipped"]):
            return rows
        return self.keep(f"events_{self.number}_used", f"from {rows} where list_contains({list(EVENT_KINDS)}, kind)")

    @property
    def _template(self) -> str:
        return "events" if "client" in self.mapped.columns else "products"

    @property
    def _blanks(self) -> dict[str, str]:
        blanks = _BLANKS | dict.fromkeys(self.formats.text_ids & _BLANKS.keys(), "null::varchar")
        filled = _filled(self.mapped) if self._template == "events" else blanks
        return {column: value for column, value in blanks.items() if column not in filled}

    @cached_property
    def _query(self) -> str:
        return render(
            f"reading/{self._template}.sql",
            mapped=self.mapped,
            columns=self.mapped.columns,
            formats=self.formats,
            timezone=self.source.timezone,
            ids=IDS,
            amounts=AMOUNTS,
            unread=UNREAD,
            implausible=IMPLAUSIBLE,
            no_client=NO_CLIENT,
            counter=_COUNTER,
            numbers=numbers,
        )

    @cached_property
    def _run(self) -> tuple[str, dict[str, Any]]:
        db, name = self.db, f"{self._template}_{self.number}"
        db.execute(f"create or replace temp sequence {_COUNTER} minvalue 0 start 0")
        with blaming(self.mapped.table.label):
            rows = self.keep(name, self._query)
        malformed = malformed_lines(db, self.mapped.table)
        [(anonymous,)] = db.execute(f"select nextval('{_COUNTER}')").fetchall()
        tallies = tally_events(db, self.mapped, rows) if self._template == "events" else []
        events, skipped, unread = [tally for tally in tallies if tally.kind in EVENT_KINDS], [], []
        if not events or events != tallies:
            sql = render("reading/skipped.sql", rows=rows, used=[*EVENT_KINDS, "product"], unknown_event=UNKNOWN_EVENT)
            skipped = [Skipped(*row) for row in db.execute(sql).fetchall()]
        if any(row.reason.startswith(UNREAD) for row in skipped):
            unread = shapes_of(db, render("reading/unread.sql", rows=rows, prefix=UNREAD))
        return rows, {
            "events": [(str(day), *rest) for day, *rest in events],
            "skipped": skipped + [Skipped(NO_CLIENT, anonymous)] * bool(anonymous),
            "unread": unread,
            "malformed": malformed,
        }


def _filled(mapped: Mapped) -> list[str]:
    roles = {*mapped.columns, *(("price", "quantity") if mapped.columns.keys() & AMOUNTS else ())}
    return ["ts", "kind", *(column for role, column in _COLUMNS.items() if role in roles)]
