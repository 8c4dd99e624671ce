"""What two overlapping exports both hold is counted once, as the later file by name has it."""

from collections import defaultdict
from dataclasses import replace
from datetime import date

from ubp_dagster.database import Connection
from ubp_dagster.reading.staging import Keep, Skipped, Staged, tally_events
from ubp_dagster.sql import render

# Shards of one export share a few lines by chance, since lines repeat. Overlapping exports share nearly all.
_OVERLAP_SHARE = 0.8
_LINES_COMPARED = 200  # of a file's day, or all where it has fewer


def without_repeats(db: Connection, staged: list[Staged], keep: Keep) -> list[Staged]:
    tables = list(staged)
    for at, later in _repeating(db, staged).items():
        table = staged[at]
        rows = keep(f"events_{at}_once", render("reading/repeats.sql", rows=table.rows, later=later))
        events = tally_events(db, table.mapped, rows)
        repeats = sum(tally.rows for tally in table.events) - sum(tally.rows for tally in events)
        skipped = [*table.skipped, Skipped("also in an overlapping file", repeats)]
        tables[at] = replace(table, kept=rows, blanks={}, events=events, skipped=skipped)
    return tables


def _repeating(db: Connection, staged: list[Staged]) -> dict[int, list[tuple[str, list[date]]]]:
    """By a table's position, the rows of the later tables that repeat it, and on which days."""
    holders: dict[tuple[date, str], dict[int, int]] = defaultdict(dict)
    for at, table in enumerate(staged):
        for tally in table.events:
            holders[tally.day, tally.kind][at] = tally.rows
    sizes: dict[date, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for (day, _), rows in holders.items():
        for at in rows if len(rows) > 1 else ():
            sizes[day][at] += rows[at]
    if not sizes:
        return {}
    sql = render(
        "reading/overlaps.sql",
        tables=[(at, staged[at].rows) for at in sorted(set().union(*sizes.values()))],
        strides={day: max(1, min(rows.values()) // _LINES_COMPARED) for day, rows in sizes.items()},
        share=_OVERLAP_SHARE,
    )
    repeating = defaultdict(list)
    for earlier, later, days in db.execute(sql).fetchall():
        repeating[earlier].append((staged[later].rows, days))
    return repeating
