"""Writes the tables that users ask for."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from ubp_dagster.errors import UserError
from ubp_dagster.limits import machine_limits

FORMULA = r"^([\t\r]|\s*[=+\-@])"


def write_table(table: pa.Table, path: str | Path) -> None:
    """Parquet or CSV, by the name. In CSV, an apostrophe keeps a spreadsheet from running text as a formula."""
    path = Path(path)
    require_table_name(path)
    with machine_limits(f"writing {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ubp-") as folder:
            draft = Path(folder) / path.name
            if path.suffix.lower() == ".csv":
                csv.write_csv(pa.table([_inert(column) for column in table.columns], table.column_names), draft)
            else:
                pq.write_table(table, draft)
            draft.replace(path)


def require_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"{path}: end the name in .csv or .parquet.")


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    return pc.replace_substring_regex(column, FORMULA, r"'\1")
