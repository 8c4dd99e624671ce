"""DuckDB connections: in memory, bounded, offline, and the same on every machine."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


@contextmanager
def connect(memory: str = "4GB", spill: Path | None = None) -> Iterator[Connection]:
    with tempfile.TemporaryDirectory(prefix="ubp-spill-", dir=spill) as folder:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": memory,
            "temp_directory": folder,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
        with duckdb.connect(config=settings) as db:
            db.execute(
                "set global TimeZone = 'UTC'; set enable_progress_bar = false; set python_enable_replacements = false"
            )
            yield db
