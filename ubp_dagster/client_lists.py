"""The user's lists of clients: seeds for an audience, and labels for a task of their own."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from ubp_dagster.database import Connection, connect
from ubp_dagster.errors import UserError
from ubp_dagster.limits import machine_limits
from ubp_dagster.reading.frames import read_frame
from ubp_dagster.reading.tables import blaming, parquet_sql, path_literal
from ubp_dagster.reading.vocabulary import EVENT_COLUMNS, spelling
from ubp_dagster.source import Source

Given: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | pa.Table"
CLIENT_NAMES = frozenset().union(*EVENT_COLUMNS["client"], ["id"])
LABEL_NAMES = frozenset(["label", "target", "y"])
DATE_NAMES = frozenset().union(*EVENT_COLUMNS["time"], ["labeldate"])
TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_seeds(given: Given) -> list[str]:
    """A column of ids, with a header or without, or a table with a client column."""
    with connect("1GB") as db:
        name, cells = _cells(db, given)
    headless = cells.shape[1] == 1 and spelling(cells.iloc[0, 0] or "") not in CLIENT_NAMES
    return list((cells.iloc[:, 0] if headless else _column(name, cells, CLIENT_NAMES, "client_id")).dropna())


def read_labels(given: Given, source: Source, day: str | None = None) -> pa.Table:
    """`client`, `date` and a numeric `label`, in order. Rows with no label are clients to score, and are left out."""
    with connect("1GB") as db:
        name, cells = _cells(db, given)
        client = _column(name, cells, CLIENT_NAMES, "client_id")
        when = day or _column(name, cells, DATE_NAMES, "date", ", or give one date for all with --label-date")
        rest = frozenset(spelling(text or "") for text in cells.iloc[0]) - CLIENT_NAMES - DATE_NAMES
        text = _column(name, cells, rest if len(rest) == 1 else LABEL_NAMES, "label")
        label = pd.to_numeric(text.str.lower().replace(TRUTHS), errors="coerce").where(lambda it: it.abs() < 1e30)
        if (odd := label.isna() & text.notna()).any():
            raise UserError(f'{name}: the label "{text[odd].iloc[0]}" is neither a number nor yes or no.')
        # As searches, so that ids and dates are read just as the events' are.
        rows = pd.DataFrame({"client_id": client, "timestamp": when, "event": "search", "query": label.astype(str)})
        rows = rows[label.notna()]
        if rows.empty:
            raise UserError(f"{name} has no labels.")
        try:
            read_frame(rows, Source(timezone=source.timezone), db)
        except UserError as error:
            raise UserError(str(error).replace("the events frame", name)) from None
        labels = db.sql(
            "select client::varchar as client, ts::date as date, query::double as label from events order by all"
        ).to_arrow_table()
    if len(labels) < len(rows):
        raise UserError(
            f"{name}: {len(rows) - len(labels):,} of its labels have no client, or no date that can be read."
        )
    return labels


def _cells(db: Connection, given: Given) -> tuple[str, pd.DataFrame]:
    """What messages call it, and its text with the header as the first row."""
    path = Path(given) if isinstance(given, str | os.PathLike) else None
    name = str(path or "the table")
    if path and not path.is_file():
        raise UserError(f"There is no file {path}.")
    delimited = path and path.suffix.lower() != ".parquet"
    with machine_limits(f"reading {name}"), blaming(name):
        if not path:
            db.register(origin := "given", given)
        elif delimited:
            origin = f"read_csv({path_literal(path)}, header = false, all_varchar = true)"
        else:
            origin = parquet_sql(path)
        table = db.sql(f"select nullif(trim(columns(*)::varchar), '') from {origin}")
        rows = table.fetchall() if delimited else [db.sql(f"from {origin}").columns, *table.fetchall()]
    if not rows:
        raise UserError(f"{name} is empty.")
    return name, pd.DataFrame(rows, dtype=object)


def _column(name: str, cells: pd.DataFrame, spellings: frozenset[str], usual: str, hint: str = "") -> pd.Series:
    found = [place for place, text in enumerate(cells.iloc[0]) if spelling(text or "") in spellings]
    if len(found) != 1:
        raise UserError(
            f'{name} needs exactly one column like "{usual}"{hint}. It has {", ".join(map(str, cells.iloc[0]))}.'
        )
    return cells.iloc[1:, found[0]]
