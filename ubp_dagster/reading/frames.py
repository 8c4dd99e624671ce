"""Reads a pandas DataFrame or an Arrow table, by the same rules as a file."""

import hashlib
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pyarrow.parquet as pq

from ubp_dagster.database import Connection
from ubp_dagster.reading.canonical import canonical
from ubp_dagster.reading.cells import Frame, to_arrow
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.tables import Table, schema_of, typed_table
from ubp_dagster.source import Source

# Below this, optimizing the queries takes longer than it saves.
_FEW_ROWS = 2_000


def read_frame(
    frame: Frame, source: Source, db: Connection, items_frame: Frame | None = None, like: Reading | None = None
) -> Reading:
    """Leaves the canonical `events` and `given_items` on `db` as temporary tables, and writes no file."""
    with ExitStack() as cleanup:
        if len(frame) < _FEW_ROWS and items_frame is None:
            db.execute("pragma disable_optimizer")
            cleanup.callback(db.execute, "pragma enable_optimizer")

        def keep(name: str, query: str) -> str:
            db.execute(f"create or replace temp table reading_{name} as {query}")
            cleanup.callback(db.execute, f"drop table if exists reading_{name}")
            return f"reading_{name}"

        def table(label: str, name: str, rows: Frame) -> Table:
            db.register(name, to_arrow(rows))
            cleanup.callback(db.unregister, name)
            return typed_table(label, "", name, schema_of(db, name))

        tables = [table("the events frame", "reading_frame", frame)]
        products = [] if items_frame is None else [table("the items frame", "reading_items_frame", items_frame)]
        result = canonical(db, tables, products, source, like, keep)
        db.execute(f"create or replace temp table given_items as from {result.items}")
        db.execute(f"create or replace temp table events as from {result.events[0].rows}")
    return result.reading


def save_frame(frame: Frame, folder: Path) -> Path:
    """Writes a frame to a Parquet file in `folder`. The same content gives the same file, and leaves it untouched."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        draft = Path(scratch) / "frame"
        pq.write_table(to_arrow(frame).replace_schema_metadata().combine_chunks(), draft)
        with draft.open("rb") as file:
            path = folder / f"frame-{hashlib.file_digest(file, 'sha256').hexdigest()[:24]}.parquet"
        if not path.exists():
            draft.replace(path)
    return path
