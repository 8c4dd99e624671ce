"""Which column fills which role, and which events a table holds."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading import statuses, vocabulary
from ubp_dagster.reading.layouts import recognise
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.tables import Column, Table
from ubp_dagster.reading.vocabulary import IGNORE, Names, spelling, usual_kind
from ubp_dagster.source import KINDS, REFUND, Source

ITEMS = "items."
ANY_EVENT = "*"
_PEEK_ROWS = 200


@dataclass(frozen=True)
class Mapped:
    table: Table
    layout: str
    columns: dict[str, Column]  # by role
    whole: tuple[str, str] | None = None  # with no event column: the name that gave all rows one kind, and the kind


def require_named_columns(source: Source, events: list[Table], products: list[Table]) -> None:
    """Each --column must be in some table. It need not be in all: searches have no price."""
    for role, name in source.columns.items():
        if role.startswith(ITEMS):
            tables = products
        else:
            tables = events + products if role in vocabulary.PRODUCT_COLUMNS else events
        if not tables:
            raise UserError(f"--column {role}={name}: there is no product table. Give one with --items FILE.")
        if name and not any(_named(table, name) for table in tables):
            raise UserError(f'{tables[0].label}: has no column "{name}" for --column {role}. {_listing(tables[0])}')


def kind_of(value: str, source: Source, like: Reading | None) -> str | None:
    """What an event name means. A numeric code has no usual meaning, and matches a flag only exactly."""
    for given in (source.events, like.events if like else {}):
        alike = (
            kind for name, kind in given.items() if spelling(name) == spelling(value) and re.search("[^\\W\\d]", name)
        )
        if kind := given.get(value) or next(alike, None):
            return usual_kind(kind) or IGNORE
    return usual_kind(value)


def map_events(
    db: Connection, tables: list[Table], products: list[Table], source: Source, like: Reading | None
) -> list[Mapped]:
    layouts = [recognise(table) for table in tables]
    require_named_columns(source, [layout.table for layout in layouts], products)
    mapped = []
    for layout in layouts:
        preferred = [source.columns, like.columns if like else {}, layout.columns]
        mapped.append(Mapped(layout.table, layout.name, _event_columns(db, layout.table, preferred)))
    return [
        table if "event" in table.columns else replace(table, whole=_kind_of_table(db, table, mapped, source, like))
        for table in mapped
    ]


def map_products(db: Connection, table: Table, by_name: bool, source: Source, like: Reading | None) -> Mapped:
    """`by_name` says that the events know their items by name alone."""
    preferred = [_of_products(source.columns), source.columns, _of_products(like.columns if like else {})]
    columns = _assign(db, table, vocabulary.PRODUCT_COLUMNS, preferred, ITEMS)
    if "name" in columns and ("item" not in columns or (by_name and ITEMS + "item" not in source.columns)):
        columns["item"] = columns["name"]
    if "item" not in columns:
        raise UserError(
            f"{table.label}: found no item column. Name it with --column {ITEMS}item=NAME.\n{_listing(table)}"
        )
    return Mapped(table, "products", columns)


def _event_columns(db: Connection, table: Table, preferred: list[dict[str, str]]) -> dict[str, Column]:
    columns = _assign(db, table, vocabulary.EVENT_COLUMNS, preferred, "")
    _require_usable(table, columns, preferred)
    if "item" not in columns and "name" in columns:
        columns["item"] = columns["name"]
    if not columns.keys() & {"item", "total"}:
        columns |= _assign(db, table, {"total": (vocabulary.ORDER_TOTALS, frozenset())}, preferred, "")
    if (given := preferred[0].get("status")) is not None:
        found = table.named(given) or [column for name in given.split("+") for column in table.named(name)]
    else:
        found = [column for column in table.columns if statuses.is_status(column) and column not in columns.values()]
    return columns | ({"status": statuses.undone(found)} if found and given != "" else {})


def _require_usable(table: Table, columns: dict[str, Column], preferred: list[dict[str, str]]) -> None:
    for role in ("client", "time"):
        if role not in columns:
            raise UserError(
                f"{table.label}: found no {role} column. Name it with --column {role}=NAME.\n{_listing(table)}"
            )
    for role, column in columns.items():
        if column.form == "nested":
            raise UserError(f'{table.label}: column "{column.name}" holds lists or records. Export one {role} a row.')
    is_guess = "total" in columns and not any("total" in given for given in preferred)
    has_price = "price" in columns or any("price" in spelling(column.name) for column in table.columns)
    if is_guess and has_price and "quantity" not in columns and spelling(name := columns["total"].name) == "amount":
        raise UserError(
            f'{table.label}: beside a price, column "{name}" could be the quantity or the total.\n'
            f"Say which with --column quantity={name} or --column total={name}."
        )


def _of_products(columns: dict[str, str]) -> dict[str, str]:
    return {role.removeprefix(ITEMS): name for role, name in columns.items() if role.startswith(ITEMS)}


def _assign(
    db: Connection, table: Table, names: Names, preferred: list[dict[str, str]], prefix: str
) -> dict[str, Column]:
    """Roles go first to the columns that `preferred` names, in its order, and then by the usual names."""
    choices: dict[str, list[Column]] = {}
    for given in preferred:
        taken = [column for found in choices.values() for column in found]
        for role, name in given.items():
            found = [column for column in _named(table, name) if column not in taken]
            if role in names and role not in choices and (found or not name):
                choices[role] = found
    spellings = [(column, spelling(column.name)) for column in table.columns if column.form != "nested"]
    for tier in (0, 1):
        for role in (role for role in names if role not in choices):
            taken = [column for found in choices.values() for column in found]
            if found := [column for column, name in spellings if name in names[role][tier] and column not in taken]:
                choices[role] = found
    return {role: _only(db, table, role, choices[role], prefix) for role in names if choices.get(role)}


def _named(table: Table, name: str) -> list[Column]:
    date, _, clock = name.partition("+")
    if not table.has(name) and table.has(date, clock):
        return [_date_and_clock(table.named(date)[0], table.named(clock)[0])]
    return table.named(name) if name else []


def _date_and_clock(date: Column, clock: Column) -> Column:
    day = date.sql if date.form == "text" else f"try_cast({date.sql} as date)"
    return Column(f"{date.name}+{clock.name}", f"concat_ws(' ', {day}, {clock.sql})")


def _only(db: Connection, table: Table, role: str, candidates: list[Column], prefix: str) -> Column:
    if len(candidates) == 1:
        return candidates[0]
    values = _peek(db, table, candidates)
    clocks = [c for c in candidates if values[c] and re.fullmatch(r"\d\d?:\d\d[\d:. APMapm]*", values[c][0])]
    if role == "time" and len(candidates) == 2 and len(clocks) == 1:
        return _date_and_clock(next(column for column in candidates if column not in clocks), clocks[0])
    shown = " or ".join(f'"{c.name}" ({values[c][0][:40] if values[c] else "blank"})' for c in candidates)
    flags = dict.fromkeys(f"--column {shlex.quote(f'{prefix}{role}={column.name}')}" for column in candidates)
    mend = f"Say which with {' or '.join(flags)}." if len(flags) > 1 else "Rename or remove one of them."
    raise UserError(f"{table.label}: the {role} column could be {shown}.\n{mend}")


def _kind_of_table(
    db: Connection, mapped: Mapped, everyone: list[Mapped], source: Source, like: Reading | None
) -> tuple[str, str]:
    table, columns, is_one_of_many = mapped.table, mapped.columns, len(everyone) > 1
    for name in (table.stem, ANY_EVENT):
        if name in source.events:
            return name, usual_kind(source.events[name]) or IGNORE
    if source.columns.get("event") != "":
        _require_no_event_names(db, table, columns)
    # A lone file's name says little: query.csv is what many tools call any export.
    if (is_one_of_many or table.stem in KINDS) and (kind := vocabulary.kind_named_by(table.stem)):
        return table.stem, kind
    mentioned = vocabulary.kinds_mentioned_by(table.stem)
    if is_one_of_many and len(mentioned) == 1:
        return table.stem, mentioned.pop()
    if like and len(kinds := set(like.events.values())) == 1 and "event" not in like.columns and not mentioned - kinds:
        return ANY_EVENT, kinds.pop()
    # Beside views.csv, a price doesn't make wishlist.csv orders.
    marks = {"order"} if any(map(_holds_more_than_orders, everyone)) else {"price", "total", "quantity", "order"}
    if columns.keys() & marks and mentioned <= {"product_buy"}:
        return ANY_EVENT, "product_buy"
    name = table.stem if is_one_of_many else ANY_EVENT
    views, orders = (shlex.quote(f"{name}={kind}") for kind in ("page_visit", "product_buy"))
    raise UserError(
        f"{table.label}: has no event column, and its rows could be views or orders.\n"
        f"Say which with --event {views} or --event {orders}, or name a column with --column event=NAME."
    )


def _holds_more_than_orders(mapped: Mapped) -> bool:
    mentioned = vocabulary.kinds_mentioned_by(mapped.table.stem)
    return "event" in mapped.columns or bool(mentioned - {"product_buy", REFUND})


def _require_no_event_names(db: Connection, table: Table, columns: dict[str, Column]) -> None:
    """An event column under a name that we don't know would turn every view and refund into an order."""
    used = {name for column in columns.values() for name in (column.name, *column.name.split("+"))}
    unused = [c for c in table.columns if c.form == "text" and c.name not in used and not statuses.is_status(c)]
    for column, values in _peek(db, table, unused).items():
        if 2 * sum(usual_kind(value) is not None for value in values) <= len(values):
            continue
        # The first rows of a sorted file are all alike.
        names = table.query(db, f"select distinct cast({column.sql} as varchar) from {table.sql} order by 1")
        if named := [name for (name,) in names if usual_kind(name or "") not in (None, "product_buy")]:
            roles = ("event", "status") if usual_kind(named[0]) == REFUND else ("event",)
            flags = " or ".join(f"--column {shlex.quote(f'{role}={column.name}')}" for role in roles)
            raise UserError(
                f'{table.label}: column "{column.name}" holds event names such as "{named[0]}".\n'
                f"Use it with {flags}, or use none with --column event=."
            )


def _peek(db: Connection, table: Table, columns: Iterable[Column]) -> dict[Column, list[str]]:
    """The first few values of each column, without blanks."""
    texts = {column: f"trim(cast({column.sql} as varchar))" for column in columns}
    if not texts:
        return {}
    rows = table.query(db, f"select {', '.join(texts.values())} from {table.sql} limit {_PEEK_ROWS}")
    return {column: [row[at] for row in rows if row[at]] for at, column in enumerate(texts)}


def _listing(table: Table) -> str:
    names = ", ".join(" ".join(column.name.split()) for column in table.columns)
    return f"Its columns are {names[:300]}{'...' if len(names) > 300 else '.'}"
