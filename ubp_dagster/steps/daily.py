"""Embeds a cutoff with an earlier cutoff's model, and measures how far its clients have drifted."""

import numpy as np

from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.past import Past, open_events
from ubp_dagster.evaluation.entry import EMBEDDINGS, IDS
from ubp_dagster.evaluation.metrics import population_stability
from ubp_dagster.models.ragged import sample
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.profile import measure_entry
from ubp_dagster.steps.rows import read_rows, write_rows
from ubp_dagster.store import Facts

COMPARED_CLIENTS = 20_000


def embed_with_last_model(job: Job) -> Facts:
    model = Fitted.load({role: result.folder for role, result in job.inputs.items()}, job.runtime.device)
    with job.database() as db:
        open_events(db, job.path("events"))
        history = model.history(Past.open(db, job.path("history")))
        np.save(job.folder / IDS, history.ids)
        write_rows(job.folder / EMBEDDINGS, history.clients, model.shards(history))
    fitted = job.inputs["profile"]
    then = read_rows(fitted.folder / EMBEDDINGS, sample(fitted.facts["rows"], COMPARED_CLIENTS))
    now = read_rows(job.folder / EMBEDDINGS, sample(history.clients, COMPARED_CLIENTS))
    columns = {block["name"]: slice(block["start"], block["stop"]) for block in fitted.facts["blocks"]}
    drift = {name: population_stability(then[:, own], now[:, own]) for name, own in columns.items()}
    worst = max(drift, key=lambda name: drift[name])
    return measure_entry(job.folder) | {
        "drift": drift[worst],
        "drifted_block": worst,
        "metrics": {f"drift_{name}": index for name, index in drift.items()},
        "params": {"model_cutoff": fitted.facts["cutoff"]},
    }
