"""The events before a cutoff: all that any block can see."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.database import PARQUET, Connection, parquet_view
from ubp_dagster.models.settings import SHARD_EVENTS
from ubp_dagster.reading.stored import event_files, events_view, listed_clients, open_events
from ubp_dagster.sql import literal, render

CLIENT_WEIGHT = 50  # in a shard, a client's own row takes as much memory as this many events
# A bot has more events than this, and than this many median clients. It gets a profile, but fits skip its events.
BOT_EVENTS, BOT_MEDIANS = 50_000, 200


@dataclass(frozen=True)
class Past:
    """`db` holds `clients` and `past`. Clients 0..profiled-1 get a profile; any others only help training."""

    db: Connection
    cutoff: date
    profiled: int
    everyone: int
    stored: bool = False  # in files by shard, so that a shard's events are quick to scan

    @classmethod
    def cut(
        cls,
        db: Connection,
        cutoff: date,
        listed: np.ndarray | None = None,
        others_kinds: tuple[str, ...] = (),
        copied: bool = False,
        shard_events: int = SHARD_EVENTS,
    ) -> "Past":
        """From `db`'s `events`. With `listed`, those clients are profiled, and the others keep only `others_kinds`.

        `copied` is for `events` in a temporary table, which the cursors that read histories can't see.
        """
        if listed is not None:
            db.register("listed_clients", pa.table({"client_id": listed, "position": np.arange(len(listed))}))
        clients = render(
            "staging/clients.sql",
            listed=listed is not None,
            id_type=db.sql("select client from events").types[0],
            cutoff=cutoff,
            others_kinds=others_kinds,
            bot_events=BOT_EVENTS,
            bot_medians=BOT_MEDIANS,
            client_weight=CLIENT_WEIGHT,
            shard_events=shard_events,
        )
        db.execute(f"create or replace table clients as {clients}")
        past = render("staging/past.sql", events="events", cutoff=cutoff, others_kinds=others_kinds)
        db.execute(f"create or replace {'table' if copied else 'view'} past as select * exclude (shard) from ({past})")
        return cls(db, cutoff, *db.sql("select count(*) filter (profiled), count(*) from clients").fetchall()[0])

    @classmethod
    def open(cls, db: Connection, folder: Path) -> "Past":
        events_view(db, "past", [folder / "columns.parquet", *sorted(folder.glob("shard=*/*.parquet"))])
        parquet_view(db, "clients", [folder / "clients.parquet"])
        facts = json.loads((folder / "past.json").read_text())
        return cls(db, date.fromisoformat(facts["cutoff"]), facts["profiled"], facts["everyone"], stored=True)

    @cached_property
    def ids(self) -> np.ndarray:
        """Of the profiled clients."""
        return id_array(self.db.sql("select client_id from clients where profiled order by client").to_arrow_table()[0])

    def shards(self, clients: np.ndarray) -> list[np.ndarray]:
        """Those clients, who must ascend, by shard."""
        starts = self.db.execute("select min(client) from clients where profiled group by shard order by 1").fetchall()
        return [part for part in np.split(clients, clients.searchsorted(np.ravel(starts))) if len(part)]

    @cached_property
    def bots(self) -> list[int]:
        return [client for (client,) in self.db.execute("select client from clients where bot").fetchall()]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The profiled clients' events by kind, without the bots'."""
        return dict(self.db.sql(render("staging/counts.sql", profiled=self.profiled)).fetchall())


def save_past(
    db: Connection, source: Path, folder: Path, cutoff: date, shard_events: int, others_kinds: tuple[str, ...] = ()
) -> None:
    """Cuts a reading's events, and writes what `Past.open` opens."""
    open_events(db, source)
    past = Past.cut(db, cutoff, listed_clients(source), others_kinds, shard_events=shard_events)
    db.sql("from clients order by client").write_parquet(str(folder / "clients.parquet"))
    db.sql("from past limit 0").write_parquet(str(folder / "columns.parquet"))
    # Files with the same columns go together, so that no empty column is copied.
    alike = defaultdict(list)
    for file in event_files(source)[1:]:
        alike[tuple(pq.read_schema(file).names)].append(file)
    for files in alike.values():
        parquet_view(db, "alike", files)
        rows = render("staging/past.sql", events="alike", cutoff=cutoff, others_kinds=others_kinds)
        db.execute(f"copy ({rows}) to {literal(folder)} ({PARQUET}, partition_by shard, append)")
    facts = {"cutoff": str(cutoff), "profiled": past.profiled, "everyone": past.everyone}
    (folder / "past.json").write_text(json.dumps(facts))


def profiled_ids(folder: Path) -> np.ndarray:
    return id_array(pq.read_table(folder / "clients.parquet", filters=[("profiled", "=", True)])["client_id"])


def id_array(column: pa.ChunkedArray) -> np.ndarray:
    """int64, or unicode: an array of objects could only be saved by pickling it."""
    return column.to_numpy() if pa.types.is_integer(column.type) else column.to_numpy().astype(str)
