"""Applies the heads to every client at the cutoff: one table per task."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.special import expit

from ubp_dagster.blocks.forecast import RANKED, Evidence, Witness
from ubp_dagster.blocks.history import History
from ubp_dagster.models.heads import Head
from ubp_dagster.models.text import PRINTED_CODES
from ubp_dagster.state import State, load_state
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.predictors import load_fitted
from ubp_dagster.steps.source import client_shards, open_history
from ubp_dagster.store import Facts


def predict(job: Job, top: int) -> Facts:
    witness = Witness.of(load_fitted(job), job.path("pairs"), job.runtime.device)
    heads, writers = load_state(job.path("predictors")), {}
    with open_history(job) as history, ExitStack() as files:
        for rows in job.runtime.progress(client_shards(job), "shard"):
            shard = replace(history, rows=rows)
            evidence = witness.evidence(shard)
            tables = _per_client(heads, shard.ids, evidence)
            tables |= {
                task: _ranked(task, heads[task], witness, shard, evidence, top) for task in RANKED if task in heads
            }
            for task, table in tables.items():
                if task not in writers:
                    writers[task] = files.enter_context(pq.ParquetWriter(job.folder / f"{task}.parquet", table.schema))
                writers[task].write_table(table)
    return {
        "rows": history.clients,
        "backtest": job.inputs["predictors"].facts["backtest"],
        "summary": ", ".join(writers),
    }


def _per_client(heads: State, ids: np.ndarray, evidence: Evidence) -> dict[str, pa.Table]:
    tables = {}
    if "purchase" in heads:
        chance, buyers = Head(**heads["purchase"])(evidence.anchors("purchase"), evidence.profiles), evidence.has_bought
        tables["purchase"] = pa.table({"client_id": ids, "probability": chance})
        tables["churn"] = pa.table({"client_id": ids[buyers], "probability": 1 - chance[buyers]})
    if "spend" in heads:
        spend = Head(**heads["spend"])(evidence.anchors("spend"), evidence.profiles)
        tables["spend"] = pa.table({"client_id": ids, "expected_spend": spend})
    return tables


def _ranked(
    task: str, calibration: list[float], witness: Witness, history: History, evidence: Evidence, top: int
) -> pa.Table:
    targets, (shift, slope) = witness.targets(task), calibration
    logits = evidence.logits[:, targets["column"]].astype(np.float32)
    best = np.argsort(-logits, axis=1, kind="stable")[:, :top]
    ids = pa.array(targets["id"], pa.string())
    columns = {
        "client_id": np.repeat(history.ids, best.shape[1]),
        "rank": np.tile(np.arange(1, best.shape[1] + 1), len(best)),
        RANKED[task]: ids.take(best.ravel()),
    }
    if task == "sku":
        items = history.catalog.items
        names = items["name"].take(pc.index_in(ids, items["item"]))
        columns["name"] = pc.if_else(pc.match_substring_regex(names, PRINTED_CODES), None, names).take(best.ravel())
    return pa.table(columns | {"probability": expit(shift + slope * np.take_along_axis(logits, best, 1).ravel())})
