"""Reads a source's files into a folder of canonical events, items and lists."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from ubp_dagster.database import PARQUET, Connection
from ubp_dagster.reading.canonical import canonical
from ubp_dagster.reading.files import find_inputs
from ubp_dagster.reading.opening import Opener
from ubp_dagster.reading.shelf import Make, Shelf
from ubp_dagster.reading.stored import EVENT_FILES
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.tables import blaming, parquet_sql, schema_of
from ubp_dagster.source import Source
from ubp_dagster.sql import literal


def read(source: Source, db: Connection, out: Path, like: Reading | None = None, make: Make | None = None) -> Reading:
    """Fills the empty folder `out` with what `open_events` shows, lists/ and reading.json.

    `like` is an earlier reading, which settles whatever this data alone leaves open. With `make`, each file's events
    are stored on their own, in folders that must be siblings of `out` by the time that it is opened.
    """
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=out) as scratch:
        shelf = Shelf(db, Path(scratch), make)
        opener = Opener.of(db, source, shelf, list(like.columns.values()) if like else [])
        inputs = opener.unzipped(find_inputs(source))
        lists_digest = _copy_lists(db, inputs.lists, out / "lists")
        result = canonical(db, opener.tables(inputs.events), opener.tables(inputs.items), source, like, shelf.keep)
        # The first has no rows and every column.
        kept = [shelf.keep("columns", f"from {result.events[0].rows} limit 0"), *(it.kept for it in result.events)]
        places = [
            file.rename(out / f"{file.name}.parquet").name
            if file.is_relative_to(scratch)
            else f"../{file.parent.name}/{file.name}"
            for file in map(shelf.files.__getitem__, kept)
        ]
        (out / EVENT_FILES).write_text(json.dumps(places))
        db.execute(f"copy (from {result.items} order by item) to {literal(out / 'items.parquet')} ({PARQUET})")

    reading = result.reading.model_copy(
        update={
            "simulated": inputs.simulated,
            "notes": opener.notes + result.reading.notes,
            "given_digest": hashlib.sha256((result.reading.given_digest + lists_digest).encode()).hexdigest()[:24],
        }
    )
    reading.save(out)
    return reading


def _copy_lists(db: Connection, lists: list[Path], folder: Path) -> str:
    """Copies the lists, once they are known to load, and returns a digest of their names and bytes."""
    folder.mkdir()
    digest = hashlib.sha256()
    for path in lists:
        with blaming(f"{path.parent.name}/{path.name}", ValueError, OSError, EOFError):
            if path.suffix == ".npy":
                np.load(path, allow_pickle=False)
            else:
                schema_of(db, parquet_sql(path))
            with shutil.copyfile(path, folder / path.name).open("rb") as copy:
                digest.update(path.name.encode() + hashlib.file_digest(copy, "sha256").digest())
    return digest.hexdigest()
