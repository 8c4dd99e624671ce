"""DuckDB connections: in memory, bounded, offline, and the same on every machine."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ubp_dagster.sql import literal

Connection = duckdb.DuckDBPyConnection
# Dictionaries pay for names and kinds. Trying them on ids and times takes a quarter of the whole reading.
PARQUET = "format parquet, parquet_version v2, dictionary_size_limit 4096, write_bloom_filter false"


@contextmanager
def connect(memory: str = "4GB", spill: Path | None = None, threads: int | None = None) -> Iterator[Connection]:
    with tempfile.TemporaryDirectory(prefix="ubp-spill-", dir=spill) as folder:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": memory,
            "temp_directory": folder,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
        with duckdb.connect(config=settings | ({"threads": threads} if threads else {})) as db:
            db.execute(
                "set global TimeZone = 'UTC'; set enable_progress_bar = false; set python_enable_replacements = false"
            )
            yield db


def parquet_view(db: Connection, name: str, files: list[Path], columns: str = "*") -> None:
    """A column that a file lacks is null in its rows."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)  # DuckDB takes every path as a glob
    reader = f"read_parquet([{paths}], hive_partitioning = false, union_by_name = true)"
    db.execute(f"create or replace view {name} as select {columns} from {reader}")
