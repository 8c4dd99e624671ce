"""Embeds a cutoff with an earlier cutoff's model, and measures how far its clients have drifted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.past import Past, profiled_ids
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.evaluation.metrics import population_stability
from ubp_dagster.models.ragged import sample
from ubp_dagster.reading.stored import open_events
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.profile import measure_entry
from ubp_dagster.steps.rows import read_rows, write_rows
from ubp_dagster.steps.source import client_shards
from ubp_dagster.store import Facts

COMPARED_CLIENTS = 20_000


def embed_with_last_model(job: Job) -> Facts:
    np.save(job.folder / IDS, ids := profiled_ids(job.path("history")))
    write_rows(job.folder / EMBEDDINGS, len(ids), job.spread(partial(_embedding, job), client_shards(job)))
    fitted = job.inputs["profile"]
    then = read_rows(fitted.folder / EMBEDDINGS, sample(fitted.facts["rows"], COMPARED_CLIENTS))
    now = read_rows(job.folder / EMBEDDINGS, sample(len(ids), COMPARED_CLIENTS))
    columns = {block["name"]: slice(block["start"], block["stop"]) for block in fitted.facts["blocks"]}
    drift = {name: population_stability(then[:, own], now[:, own]) for name, own in columns.items()}
    worst = max(drift, key=lambda name: drift[name])
    return measure_entry(job.folder) | {
        "drift": drift[worst],
        "drifted_block": worst,
        "metrics": {f"drift_{name}": index for name, index in drift.items()},
        "params": {"model_cutoff": fitted.facts["cutoff"]},
    }


@contextmanager
def _embedding(job: Job) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    model = Fitted.load({role: result.folder for role, result in job.inputs.items()}, job.runtime.device)
    with job.database() as db:
        open_events(db, job.path("events"))
        history = model.history(Past.open(db, job.path("history")))
        yield lambda rows: model.fuse(model.blocks(replace(history, rows=rows)))
