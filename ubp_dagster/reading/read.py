"""Reads a source's files into a folder of canonical events, items and lists."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import numpy as np

from ubp_dagster.database import Connection
from ubp_dagster.reading.canonical import canonical
from ubp_dagster.reading.files import find_inputs
from ubp_dagster.reading.opening import Opener
from ubp_dagster.reading.summary import Reading
from ubp_dagster.reading.tables import blaming, parquet_sql, schema_of
from ubp_dagster.source import Source
from ubp_dagster.sql import literal

# Dictionaries pay for names and kinds. Trying them on ids and times takes a quarter of the whole reading.
_PARQUET = "format parquet, parquet_version v2, dictionary_size_limit 4096, write_bloom_filter false"


def read(source: Source, db: Connection, out: Path, like: Reading | None = None) -> Reading:
    """Fills the empty folder `out` with events/*.parquet, items.parquet, lists/ and reading.json.

    `like` is an earlier reading, which settles whatever this data alone leaves open.
    """
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=out) as folder:
        scratch = Path(folder)

        def keep(name: str, query: str) -> str:
            db.execute(f"copy ({query}) to {literal(scratch / name)} ({_PARQUET})")
            return parquet_sql(scratch / name)

        opener = Opener.of(db, source, scratch, list(like.columns.values()) if like else [])
        inputs = opener.unzipped(find_inputs(source))
        lists_digest = _copy_lists(db, inputs.lists, out / "lists")
        result = canonical(db, opener.tables(inputs.events), opener.tables(inputs.items), source, like, keep)
        (out / "events").mkdir()
        for number, name in enumerate(result.events):
            (scratch / name).rename(out / "events" / f"{number:05}.parquet")
        db.execute(f"copy (from {result.items} order by item) to {literal(out / 'items.parquet')} ({_PARQUET})")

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
