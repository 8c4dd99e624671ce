"""Cuts the history at a cutoff, and fits its catalog."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ubp_dagster.blocks.catalog import Catalog
from ubp_dagster.blocks.catalog_fitting import fit_catalog
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.outcomes import has_bought
from ubp_dagster.blocks.past import Past, save_past
from ubp_dagster.models.ragged import sample
from ubp_dagster.reading.stored import open_events
from ubp_dagster.reading.summary import Reading
from ubp_dagster.state import load_state, save_state
from ubp_dagster.steps.job import Job
from ubp_dagster.store import Facts

SAMPLE = "clients.npy"


def cut_history(job: Job, others_kinds: tuple[str, ...], shard_events: int) -> Facts:
    with job.database() as db:
        save_past(db, job.path("events"), job.folder, job.cutoff, shard_events, others_kinds)
    with job.database() as db:
        past = Past.open(db, job.folder)
        rows, last_day = db.sql("select count(*), max(ts)::date::varchar from past").fetchall()[0]
        summary = f"{rows:,} events, {past.profiled:,} clients to profile"
        summary += f"; {len(past.bots):,} taken for bots, and not learned from" if past.bots else ""
    return {"rows": rows, "last_day": last_day, "summary": summary}


def make_catalog(job: Job) -> Facts:
    source = job.path("events")
    with job.database() as db:
        open_events(db, source)
        past = Past.open(db, job.path("history"))
        catalog = fit_catalog(past, Reading.load(source).prices_are_buckets, source / "lists")
    save_state(catalog.state(), job.folder)
    return {"rows": len(catalog.items), "summary": f"{len(catalog.items):,} items"}


def draw_sample(job: Job, most: int | None) -> Facts:
    with open_history(job) as history:
        rows = history.rows
        if most and len(rows) > most:  # buyers hold nearly all the positive labels
            buyer = has_bought(history)
            rows = np.sort(np.concatenate([part[sample(len(part), most // 2)] for part in (rows[buyer], rows[~buyer])]))
    np.save(job.folder / SAMPLE, rows)
    return {"rows": len(rows), "summary": f"{len(rows):,} clients"}


def client_shards(job: Job) -> list[np.ndarray]:
    with job.database() as db:
        past = Past.open(db, job.path("history"))
        return past.shards(_clients(job, past, ""))


@contextmanager
def open_history(job: Job, prefix: str = "") -> Iterator[History]:
    """Of the sampled clients, where the job has a sample among its inputs."""
    with job.database() as db:
        past = Past.open(db, job.path(f"{prefix}history"))
        yield History(past, Catalog.load(load_state(job.path(f"{prefix}catalog"))), _clients(job, past, prefix))


def _clients(job: Job, past: Past, prefix: str) -> np.ndarray:
    sampled = job.inputs.get(f"{prefix}sample")
    return np.load(sampled.folder / SAMPLE) if sampled else np.arange(past.profiled)
