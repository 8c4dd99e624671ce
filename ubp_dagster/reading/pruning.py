"""Rows that only the whole data shows to be wrong: stray dates, and what two overlapping exports both hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise

from ubp_dagster.database import Connection
from ubp_dagster.reading.staging import EVENT_KINDS, Staged, Tally
from ubp_dagster.reading.summary import Reading
from ubp_dagster.sql import render

# A late stray would move the cutoff, while an early one does little harm and may be a shop's first order.
_LATE_GAP = timedelta(days=180)
_EARLY_GAP = timedelta(days=5 * 365)
_STRAY_SHARE = 0.01
# Shards of one export share a few lines by chance, since lines repeat. Overlapping exports share nearly all.
_OVERLAP_SHARE = 0.8


def events_in(tallies: Iterable[Tally]) -> list[tuple[date, Tally]]:
    return [(tally.day, tally) for tally in tallies if tally.day and tally.kind in EVENT_KINDS]


def plausible_days(staged: list[Staged], like: Reading | None) -> tuple[date, date]:
    """The first and last day, without a few rows that lie far from all the others."""
    rows: Counter[date] = Counter()
    for day, tally in events_in(tally for table in staged for tally in table.tallies):
        rows[day] += tally.rows
    days = sorted(rows)
    first, last, total, before = days[0], days[-1], rows.total(), 0
    for earlier, later in pairwise(days):
        before += rows[earlier]
        # One client's history has long gaps that the shop's has not.
        if like and like.first_day <= earlier and later <= like.last_day + 2 * _LATE_GAP:
            continue
        if later - earlier > _EARLY_GAP and before < _STRAY_SHARE * total:
            first = later
        if later - earlier > _LATE_GAP and total - before < _STRAY_SHARE * total:
            return first, earlier
    return first, last


def superseded(db: Connection, staged: list[Staged]) -> dict[int, list[Staged]]:
    """By position, the tables that repeat some of a table's lines and reach at least as far in time."""
    holders = defaultdict(set)
    for at, table in enumerate(staged):
        for day, tally in events_in(table.tallies):
            holders[day, tally.kind].add(at)
    shared: dict[int, set[date]] = defaultdict(set)
    for (day, _), positions in holders.items():
        for at in positions if len(positions) > 1 else ():
            shared[at].add(day)
    if not shared:
        return {}
    tables = [(at, staged[at].rows, sorted(days)) for at, days in shared.items()]
    sql = render("reading/overlaps.sql", tables=tables, share=_OVERLAP_SHARE)
    newer = defaultdict(list)
    for old, new in db.execute(sql).fetchall():
        newer[old].append(staged[new])
    return newer
