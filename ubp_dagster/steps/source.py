"""Cuts the history at a cutoff, and fits its catalog."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.catalog_fitting import fit_catalog
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.past import Past, save_past
from ubp_dagster.reading.stored import open_events
from ubp_dagster.reading.summary import Reading
from ubp_dagster.state import load_state, save_state
from ubp_dagster.steps.job import Job
from ubp_dagster.store import Facts


def cut_history(job: Job, others_kinds: tuple[str, ...], shard_events: int) -> Facts:
    with job.database() as db:
        save_past(db, job.path("events"), job.folder, job.cutoff, shard_events, others_kinds)
    with job.database() as db:
        past = Past.open(db, job.folder)
        rows, last_day = db.sql("select count(*), max(ts)::date::varchar from past").fetchall()[0]
    return {"rows": rows, "last_day": last_day, "summary": f"{rows:,} events, {past.profiled:,} clients to profile"}


def make_catalog(job: Job) -> Facts:
    source = job.path("events")
    with job.database() as db:
        open_events(db, source)
        past = Past.open(db, job.path("history"))
        catalog = fit_catalog(past, Reading.load(source).prices_are_buckets, source / "lists")
    save_state(catalog.state(), job.folder)
    return {"rows": len(catalog.items), "summary": f"{len(catalog.items):,} items"}


def client_shards(job: Job) -> list[np.ndarray]:
    with job.database() as db:
        past = Past.open(db, job.path("history"))
        return past.shards(np.arange(past.profiled))


@contextmanager
def open_history(job: Job, prefix: str = "") -> Iterator[History]:
    with job.database() as db:
        yield History.of(
            Past.open(db, job.path(f"{prefix}history")), Catalog.load(load_state(job.path(f"{prefix}catalog")))
        )
