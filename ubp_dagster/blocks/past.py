"""The events before a cutoff: all that any block can see."""

import glob
import json
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.database import Connection
from ubp_dagster.sql import literal, render

SHARD_CLIENTS = 100_000


@dataclass(frozen=True)
class Past:
    """`db` holds `clients` and `past`. Clients 0..profiled-1 get a profile; any others only help training."""

    db: Connection
    cutoff: date
    profiled: int
    everyone: int

    @classmethod
    def cut(
        cls,
        db: Connection,
        cutoff: date,
        listed: np.ndarray | None = None,
        others_kinds: tuple[str, ...] = (),
        copied: bool = False,
    ) -> "Past":
        """From `db`'s `events`. With `listed`, those clients are profiled, and the others keep only `others_kinds`.

        `copied` is for `events` in a temporary table, which the cursors that read histories can't see.
        """
        if listed is not None:
            db.register("listed_clients", pa.table({"client_id": listed, "position": np.arange(len(listed))}))
        values = {"cutoff": cutoff, "others_kinds": others_kinds}
        id_type = db.sql("select client from events").types[0]
        clients = render("staging/clients.sql", listed=listed is not None, id_type=id_type, **values)
        db.execute(f"create or replace table clients as {clients}")
        db.execute(f"create or replace {'table' if copied else 'view'} past as {render('staging/past.sql', **values)}")
        return cls(db, cutoff, *db.sql("select count(*) filter (profiled), count(*) from clients").fetchall()[0])

    def save(self, folder: Path) -> None:
        """In shards of clients, so that reading a few clients' events skips the other files."""
        (folder / "past").mkdir()
        self.db.sql("from clients order by client").write_parquet(str(folder / "clients.parquet"))
        self.db.sql("from past limit 0").write_parquet(str(folder / "past" / "empty.parquet"))
        sharded = f"select *, if(client < {self.profiled}, client // {SHARD_CLIENTS}, -1) as shard from past"
        self.db.execute(f"copy ({sharded}) to {literal(folder / 'past')} (format parquet, partition_by shard, append)")
        facts = {"cutoff": str(self.cutoff), "profiled": self.profiled, "everyone": self.everyone}
        (folder / "past.json").write_text(json.dumps(facts))

    @classmethod
    def open(cls, db: Connection, folder: Path) -> "Past":
        parquet_view(db, "past", sorted((folder / "past").rglob("*.parquet")))
        parquet_view(db, "clients", [folder / "clients.parquet"])
        facts = json.loads((folder / "past.json").read_text())
        return cls(db, date.fromisoformat(facts["cutoff"]), facts["profiled"], facts["everyone"])

    @cached_property
    def ids(self) -> np.ndarray:
        """Of the profiled clients."""
        return id_array(self.db.sql("select client_id from clients where profiled order by client").to_arrow_table()[0])

    @cached_property
    def counts(self) -> dict[str, int]:
        """The profiled clients' events by kind."""
        return dict(
            self.db.sql(f"select kind, count(*) from past where client < {self.profiled} group by kind").fetchall()
        )


def listed_clients(source: Path, name: str = "relevant_clients") -> np.ndarray | None:
    """One of the challenge's lists of clients, where the reading step found it."""
    path = source / "lists" / f"{name}.npy"
    return np.load(path) if path.exists() else None


def profiled_ids(folder: Path) -> np.ndarray:
    return id_array(pq.read_table(folder / "clients.parquet", filters=[("profiled", "=", True)])["client_id"])


def id_array(column: pa.ChunkedArray) -> np.ndarray:
    """int64, or unicode: an array of objects could only be saved by pickling it."""
    return column.to_numpy() if pa.types.is_integer(column.type) else column.to_numpy().astype(str)


def parquet_view(db: Connection, name: str, files: list[Path]) -> None:
    # DuckDB takes every path as a glob.
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    db.execute(f"create or replace view {name} as from read_parquet([{paths}], hive_partitioning = false)")


def open_events(db: Connection, folder: Path) -> None:
    """Shows what the reading step wrote to `folder` as `events` and `given_items`."""
    parquet_view(db, "events", sorted((folder / "events").glob("*.parquet")))
    parquet_view(db, "given_items", [folder / "items.parquet"])
