"""Where parsed rows are kept, and what a reading learns of each file, so that an unchanged one isn't read again."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ubp_dagster.database import PARQUET, Connection
from ubp_dagster.reading.tables import Column, Memory, Table, parquet_sql
from ubp_dagster.sql import literal

# Given a key and what fills a folder, returns the folder and the facts stored under that key, making them if need be.
Make = Callable[[object, Callable[[Path], dict[str, Any]]], tuple[Path, dict[str, Any]]]
Opened = tuple[list[Table], list[str]]  # a file's tables, and notes for the user

_ROWS = "rows.parquet"
_COLUMNS = TypeAdapter(tuple[Column, ...])


@dataclass
class Shelf:
    db: Connection
    scratch: Path
    make: Make | None = None  # without it, nothing outlasts the reading
    files: dict[str, Path] = field(default_factory=dict)  # by the SQL that reads each

    def keep(self, name: str, query: str) -> str:
        self.db.execute(f"copy ({query}) to {literal(self.scratch / name)} ({PARQUET})")
        return self.holding(self.scratch / name)

    def holding(self, file: Path) -> str:
        self.files[rows := parquet_sql(file)] = file
        return rows

    def open(self, file: Path, how: object, open_file: Callable[[], Opened]) -> Opened:
        """The file is opened only when something is asked of it that has no stored answer."""
        if not self.make or file.is_relative_to(self.scratch):
            return open_file()
        make, status = self.make, file.stat()
        key = [str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns, how]
        # Queries name a view, since the path of what is unpacked differs from one reading to the next.
        view = f"source_{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"

        @cache
        def outline() -> dict[str, Any]:
            tables, notes = open_file()
            for number, table in enumerate(tables):
                self.db.execute(f"create or replace temp view {view}_{number} as from {table.sql}")
            described = [
                vars(replace(table, sql=f"{view}_{number}"))
                | {"columns": _COLUMNS.dump_python(table.columns), "memory": None}
                for number, table in enumerate(tables)
            ]
            return {"tables": described, "notes": notes}

        _, known = make(key, lambda _: outline())
        memory = _Stored(self, make, view, outline)
        tables = [
            Table(**table | {"columns": _COLUMNS.validate_python(table["columns"]), "memory": memory})
            for table in known["tables"]
        ]
        return tables, known["notes"]


@dataclass(frozen=True)
class _Stored(Memory):
    shelf: Shelf
    make: Make
    key: str
    reopen: Callable[[], object]

    def answer(self, question: str, ask: Callable[[], Any]) -> Any:
        def build(_: Path) -> dict[str, Any]:
            self.reopen()
            return {"answer": ask()}

        return self.make([self.key, "answer", question], build)[1]["answer"]

    def rows(self, question: str, parse: Callable[[], str]) -> str:
        def build(folder: Path) -> dict[str, Any]:
            self.reopen()
            shutil.move(self.shelf.files[parse()], folder / _ROWS)
            return {}

        return self.shelf.holding(self.make([self.key, "rows", question], build)[0] / _ROWS)
