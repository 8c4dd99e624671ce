"""The columns that say that an order was cancelled or refunded. Any one of them is enough."""

import re

from ubp_dagster.reading.tables import Column
from ubp_dagster.reading.vocabulary import spelling
from ubp_dagster.sql import render

_PAST = "(cancell?ed|refunded|returned)"
_NOUN = "(cancel|cancell?ation|refund|return)"
# By what the column holds, the spellings of its name.
_NAMES = {
    "flag": f"(is)?{_PAST}|is{_NOUN}|{_NOUN}flag",
    "time": f"({_PAST}|{_NOUN})(at|on|date|time)|date{_PAST}",
    "words": "(order|financial|payment|item|line)?status",
}


def is_status(column: Column) -> bool:
    return _holds(column) is not None


def undone(columns: list[Column]) -> Column:
    """One column that is null for the orders that stand."""
    sql = render("reading/undone.sql", columns=[(column.sql, _holds(column) or "words") for column in columns])
    return Column("+".join(column.name for column in columns), sql, "integer")


def _holds(column: Column) -> str | None:
    return next((what for what, names in _NAMES.items() if re.fullmatch(names, spelling(column.name))), None)
