"""Settles how a table's values are written, from the evidence seen so far.

Evidence starts as a sample. Whatever the settled formats can't parse is added to it, and they are settled again,
so that the outcome is that of the whole column at the cost, nearly always, of one pass.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading import numbers, times
from ubp_dagster.reading.mapping import Mapped, kind_of
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.times import TimeFormat
from ubp_dagster.source import Source
from ubp_dagster.sql import render

IDS = ("client", "item", "url")
AMOUNTS = ("price", "total", "quantity")
_SAMPLE_ROWS = 10_000
_MAX_SHAPES = 2_000  # of one role

Verdict = TypeVar("Verdict")


class Shape(NamedTuple):
    """Values of one role that are written alike."""

    role: str
    hint: str  # of an id: integer, rounded or text. Of a date: which of day and month can come first
    example: str
    rows: int


@dataclass(frozen=True)
class Formats:
    times: list[TimeFormat]
    day_first: bool | None
    marks: list[str]  # decimal marks; the first decides where both would fit
    decorated: set[str]  # the amounts that need more than a cast
    kinds: dict[str, str]
    text_ids: set[str]
    doubt: str | None = field(default=None, compare=False)  # what to ask the user unless more evidence settles it


def sample(db: Connection, mapped: Mapped, files: int) -> list[Shape]:
    written = {
        "event": ("text", "integer", "exact", "single", "double"),
        "time": ("text", "integer", "exact", "double"),
    }
    written |= dict.fromkeys(IDS, ("text", "exact", "single", "double")) | dict.fromkeys(AMOUNTS, ("text",))
    roles = [role for role, column in mapped.columns.items() if column.form in written.get(role, ())]
    if not roles:
        return []
    # In a folder of daily files, a full sample of each would take longer than reading them.
    rows = _SAMPLE_ROWS if files <= 10 else _SAMPLE_ROWS // 10
    values = render("reading/sample.sql", mapped=mapped, columns=mapped.columns, roles=roles, rows=rows)
    question = f"sample {mapped.table.sql} {mapped.columns}"  # of any size, so a folder that grows asks nothing anew
    return [Shape(*row) for row in mapped.table.memory.answer(question, lambda: shapes_of(db, values))]


def shapes_of(db: Connection, values: str) -> list[Shape]:
    """`values` is a query for `role` and `value`."""
    sql = render("reading/shapes.sql", query=values, ids=IDS, most=_MAX_SHAPES)
    return [Shape(*row) for row in db.execute(sql).fetchall()]


def settle(tables: list[Mapped], evidence: list[list[Shape]], source: Source, like: Reading | None) -> list[Formats]:
    """A file's own values decide. Where they can't, the other files do if they agree, and then `like`."""
    orders = [_day_orders(shapes) for shapes in evidence]
    marks = [_decimal_marks(shapes) for shapes in evidence]
    usual_order = _agreed({order == "day" for found in orders for order in found}, like.day_first if like else None)
    usual_mark = _agreed({mark for found in marks for mark in found}, like.decimal if like else None)
    text_ids = {shape.role for shapes in evidence for shape in shapes if shape.role in IDS and shape.hint != "integer"}
    for role in like.text_ids if like else ():
        if any(mapped.columns[role].form == "text" for mapped in tables if role in mapped.columns):
            text_ids.add(role)

    settled = []
    for mapped, shapes, own_orders, own_marks in zip(tables, evidence, orders, marks, strict=True):
        _require_whole_ids(mapped, shapes)
        day_first, time_doubt = _day_first(mapped, shapes, own_orders, usual_order, source.time_format)
        chosen_marks, mark_doubt = _marks(mapped, shapes, own_marks, usual_mark, source.decimal)
        first_mark = chosen_marks[0] if chosen_marks else None
        kinds = {s.example: kind for s in shapes if s.role == "event" and (kind := kind_of(s.example, source, like))}
        formats = Formats(
            times=_time_formats(shapes, day_first, source.time_format, like),
            day_first=day_first,
            marks=chosen_marks,
            decorated={s.role for s in shapes if s.role in AMOUNTS and not numbers.is_plain(s.example, first_mark)},
            kinds=kinds,
            text_ids=text_ids,
            doubt=time_doubt or mark_doubt,
        )
        settled.append(formats)
    return settled


def _agreed(verdicts: set[Verdict], otherwise: Verdict | None) -> Verdict | None:
    if not verdicts:
        return otherwise
    return verdicts.pop() if len(verdicts) == 1 else None


def _dates(shapes: list[Shape]) -> dict[str, str]:
    """An example of each hint among the dates that can be read in two orders."""
    return {s.hint: s.example for s in shapes if s.role == "time" and s.hint and times.needs_day_order(s.example)}


def _day_orders(shapes: list[Shape]) -> set[str]:
    return _dates(shapes).keys() & {"day", "month"}


def _day_first(
    mapped: Mapped, shapes: list[Shape], own: set[str], usual: bool | None, given: str | None
) -> tuple[bool | None, str | None]:
    dates = _dates(shapes)
    if given not in (None, times.EXCEL) or not dates:
        return times.day_first_in(given or ""), None
    if len(own) == 1:
        return "day" in own, None
    if not own and usual is not None:
        return usual, None
    example = dates.get("day") or dates["either"]
    place = f'in column "{mapped.columns["time"].name}"'
    if own:
        problem = f'"{example}" {place} has its day first, and "{dates["month"]}" its month'
    else:
        problem = f'can\'t tell whether "{example}" {place} has its day or its month first'
    options = (times.format_of(example, order) for order in (True, False))
    flags = " or ".join(f"--time-format '{option.pattern}'" for option in options if option)
    return None, f"{mapped.table.label}: {problem}.\nSay which with {flags}."


def _time_formats(
    shapes: list[Shape], day_first: bool | None, given: str | None, like: Reading | None
) -> list[TimeFormat]:
    examples = [shape.example for shape in shapes if shape.role == "time"]
    found = [found for example in examples if (found := times.format_of(example, day_first))]
    if given:
        # Other spellings are read too only where they can't contradict the user's.
        others = found if given == times.EXCEL or times.day_first_in(given) is not None else []
        found = [TimeFormat(given), *others]
    elif like and examples and not found and not _dates(shapes):
        found = [TimeFormat(pattern) for pattern in like.time_formats]
    # 20240131 would pass for epoch seconds, so that format comes last.
    return sorted(dict.fromkeys(found), key=lambda found: found.pattern == times.EPOCH)


def _decimal_marks(shapes: list[Shape]) -> list[str]:
    """The marks that some value can only be read with, the commoner first."""
    votes: Counter[str] = Counter()
    for shape in shapes:
        if shape.role in AMOUNTS and len(fitting := numbers.marks_that_fit(shape.example)) == 1:
            votes[fitting[0]] += shape.rows
    return [mark for mark, _ in votes.most_common()]


def _marks(
    mapped: Mapped, shapes: list[Shape], own: list[str], usual: str | None, given: str | None
) -> tuple[list[str], str | None]:
    if given:
        return [given], None
    unclear = [shape for shape in shapes if shape.role in AMOUNTS and len(numbers.marks_that_fit(shape.example)) == 2]
    if not unclear or len(own) == 1:
        return own, None
    if not own and (mark := mapped.table.decimal or usual):
        return [mark], None
    return [], (
        f'{mapped.table.label}: can\'t tell whether "{unclear[0].example}" in column '
        f'"{mapped.columns[unclear[0].role].name}" has decimals or thousands.\n'
        "Name the decimal mark with --decimal . or --decimal ,"
    )


def _require_whole_ids(mapped: Mapped, shapes: list[Shape]) -> None:
    for shape in shapes:
        if shape.hint == "rounded":
            raise UserError(
                f'{mapped.table.label}: "{shape.example}" in column "{mapped.columns[shape.role].name}" is an id '
                "that was rounded as a number, so different ids may have become one.\nExport that column as text."
            )
