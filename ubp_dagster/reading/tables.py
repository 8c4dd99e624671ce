"""A source table as SQL can see it, whatever it was stored as."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import duckdb

from ubp_dagster.errors import UserError
from ubp_dagster.reading.vocabulary import spelling
from ubp_dagster.sql import identifier, literal

MAX_COLUMNS = 2_000
MAX_LINE_BYTES = 2_000_000

# `exact` numbers may not fit an int64; an `instant` has a zone and a `time` has none.
Form = Literal["text", "integer", "exact", "single", "double", "time", "instant", "nested"]
_FORMS: dict[Form, str] = {
    "nested": r".*\]|(STRUCT|MAP|UNION).*",
    "integer": r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT",
    "exact": r"UBIGINT|U?HUGEINT|DECIMAL.*",
    "single": r"FLOAT",
    "double": r"DOUBLE",
    "instant": r"TIMESTAMP.* WITH TIME ZONE|TIMESTAMPTZ.*",
    "time": r"DATE|TIMESTAMP.*",
}
_NOT_THE_FILES_FAULT = (duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.ParserException)


@dataclass(frozen=True)
class Column:
    name: str
    sql: str
    form: Form = "text"


class Memory:
    """What is known of a table from earlier readings. This one knows nothing, so every question is asked."""

    def answer(self, question: str, ask: Callable[[], Any]) -> Any:
        """`question` says all that the answer depends on, besides the table. The answer must fit in JSON."""
        return ask()

    def rows(self, question: str, parse: Callable[[], str]) -> str:
        """What to select the parsed rows from."""
        return parse()


@dataclass(frozen=True)
class Table:
    label: str  # what messages call it
    stem: str  # the name that may say which events it holds
    sql: str  # what follows `from`
    columns: tuple[Column, ...]
    decimal: str | None = None  # where the format itself has a decimal mark
    is_delimited: bool = False
    memory: Memory = field(default_factory=Memory, compare=False)

    def query(self, db: duckdb.DuckDBPyConnection, sql: str) -> list[list[Any]]:
        with blaming(self.label):
            rows: list[list[Any]] = self.memory.answer(sql, lambda: db.execute(sql).fetchall())
        return rows

    def named(self, name: str) -> list[Column]:
        """The columns of exactly that name, else those of that name in any case or spacing."""
        exact = [column for column in self.columns if column.name == name]
        return exact or [column for column in self.columns if spelling(column.name) == (spelling(name) or None)]

    def has(self, *names: str) -> bool:
        return all(self.named(name) for name in names)


def typed_table(label: str, stem: str, sql: str, schema: Iterable[tuple[str, str]]) -> Table:
    """A table whose columns have DuckDB types."""
    columns = tuple(Column(name, identifier(name), _form(type_name)) for name, type_name in schema)
    require_width(label, len(columns))
    return Table(label, stem, sql, columns)


def schema_of(db: duckdb.DuckDBPyConnection, sql: str) -> list[tuple[str, str]]:
    return [(name, type_name) for name, type_name, *_ in db.execute(f"describe from {sql}").fetchall()]


def require_width(label: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{label}: has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer.")


def path_literal(path: Path) -> str:
    """DuckDB's readers take every path for a pattern."""
    return literal(glob.escape(str(path)))


def parquet_sql(path: Path) -> str:
    return f"read_parquet({path_literal(path)}, hive_partitioning = false)"


@contextmanager
def blaming(label: str, *more: type[Exception]) -> Iterator[None]:
    """Turns a library's complaint about a damaged file into one line that names it."""
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, _NOT_THE_FILES_FAULT):
            raise
        raise _damaged(label, error) from error
    except more as error:
        raise _damaged(label, error) from error


def _damaged(label: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0][:240]
    return UserError(f"{label}: can't be read, and may be damaged or cut short. Export it again.\n{cause}")


def _form(type_name: str) -> Form:
    return next((form for form, pattern in _FORMS.items() if re.fullmatch(pattern, type_name, re.DOTALL)), "text")
