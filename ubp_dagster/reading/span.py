"""The days that the data covers. A stray date stays an event, since only later rows could show it to be a stray."""

from datetime import date, timedelta
from itertools import pairwise

from ubp_dagster.reading.summary import Day, Reading

# A late stray would move the cutoff, while an early one does little harm and may be a shop's first order.
_LATE_GAP = timedelta(days=180)
_EARLY_GAP = timedelta(days=5 * 365)
_STRAY_SHARE = 0.01


def span(days: dict[date, Day], like: Reading | None) -> tuple[date, date]:
    """The first and last day, without a few events that lie far from all the others."""
    rows = {day: sum(days[day].counts.values()) for day in sorted(days)}
    first, last, total, before = min(rows), max(rows), sum(rows.values()), 0
    for earlier, later in pairwise(rows):
        before += rows[earlier]
        # One client's history has long gaps that the shop's has not.
        if like and like.first_day <= earlier and later <= like.last_day + 2 * _LATE_GAP:
            continue
        if later - earlier > _EARLY_GAP and before <= _STRAY_SHARE * total:
            first = later
        if later - earlier > _LATE_GAP and total - before <= _STRAY_SHARE * total:
            return first, earlier
    return first, last
