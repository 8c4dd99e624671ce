"""Checks the flags that say how to read, before any row is."""

import duckdb

from ubp_dagster.database import Connection
from ubp_dagster.errors import UserError
from ubp_dagster.reading import times, vocabulary
from ubp_dagster.reading.mapping import ITEMS
from ubp_dagster.reading.vocabulary import IGNORE, usual_kind
from ubp_dagster.source import KINDS, REFUND, ROLES, Source
from ubp_dagster.sql import literal


def require_known_flags(source: Source) -> None:
    roles = [*ROLES, "status", *(ITEMS + role for role in vocabulary.PRODUCT_COLUMNS)]
    for role in source.columns:
        if role not in roles:
            raise UserError(f"--column {role}=...: no such role. The roles are {', '.join(roles)}.")
    for value, kind in source.events.items():
        if kind != IGNORE and not usual_kind(kind):
            raise UserError(
                f"--event {value}={kind}: no such type. The types are {', '.join(KINDS)}, {REFUND}, {IGNORE}."
            )
    if source.decimal not in (None, ".", ","):
        raise UserError(f"--decimal {source.decimal}: the decimal mark is '.' or ','.")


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
