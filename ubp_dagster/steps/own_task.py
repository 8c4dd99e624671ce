"""Learns the user's own labels from profiles that precede them, and scores everyone at a later cutoff."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ubp_dagster.blocks.fitted import Fitted
from ubp_dagster.blocks.history import History
from ubp_dagster.blocks.outcomes import positions
from ubp_dagster.blocks.past import Past
from ubp_dagster.errors import UserError
from ubp_dagster.evaluation.names import OWN
from ubp_dagster.evaluation.quality import enough_of_each, quality_of
from ubp_dagster.models.heads import FOLDS, Head, Link
from ubp_dagster.reading.stored import listed_clients, open_events
from ubp_dagster.state import save_state
from ubp_dagster.steps.job import Job
from ubp_dagster.steps.predictors import load_fitted
from ubp_dagster.store import Facts

MOST_CUTOFFS, FEWEST_LABELS = 12, 20


def predict_own_task(job: Job, labels: str, until: str) -> Facts:
    fitted, table = load_fitted(job), pq.read_table(labels)
    clients, values = table["client"].to_numpy().astype(str), table["label"].to_numpy()
    days = _cutoffs(np.minimum(table["date"].to_numpy(), np.datetime64(until)))
    used, parts = [], []
    for day in job.runtime.progress(list(np.unique(days)), "cutoff"):
        with history_at(job, fitted, day.item()) as history:
            rows = np.where(days == day, positions(clients, history.ids), -1)
            if len(found := np.flatnonzero(rows >= 0)):
                distinct, place = np.unique(rows[found], return_inverse=True)
                parts.append(np.vstack(list(fitted.shards(history.among(distinct))))[place])
                used.append(found)
    kept = np.concatenate(used) if used else np.empty(0, int)
    binary = bool(np.isin(values, (0, 1)).all())
    if len(set(clients[kept])) < FEWEST_LABELS or not enough_of_each(values[kept] != 0, not binary):
        raise UserError(
            f"Only {len(kept):,} of the {len(values):,} labels are of clients with an event before the label's date,"
            f" and {np.count_nonzero(values[kept]):,} of those aren't 0. That is too few to learn from."
        )
    head, quality = _cross_validated("logit" if binary else "identity", np.vstack(parts), values[kept], clients[kept])
    with history_at(job, fitted, date.fromisoformat(until)) as history:
        predicted = np.concatenate([head(np.empty((len(rows), 0)), rows) for rows in fitted.shards(history)])
        scored = {"client_id": history.ids, "probability" if binary else "prediction": predicted}
        pq.write_table(
            pa.table(scored | {"labelled": positions(history.ids, clients) >= 0}), job.folder / f"{OWN}.parquet"
        )
    save_state({OWN: vars(head)}, job.folder)
    return {"rows": len(predicted), "backtest": {OWN: quality | {"without_history": len(values) - len(kept)}}}


def _cutoffs(days: np.ndarray) -> np.ndarray:
    """Each label's own date; where there are many, the last of a few evenly spaced ones that isn't after it."""
    if len(np.unique(days)) <= MOST_CUTOFFS:
        return days
    stride = (days.max() - days.min()).astype(int) // MOST_CUTOFFS + 1
    return days - (days - days.min()).astype(int) % stride


@contextmanager
def history_at(job: Job, fitted: Fitted, cutoff: date) -> Iterator[History]:
    source: Path = job.path("events")
    with job.database() as db:
        open_events(db, source)
        yield fitted.history(Past.cut(db, cutoff, listed_clients(source), copied=True))


def _cross_validated(link: Link, profiles: np.ndarray, labels: np.ndarray, clients: np.ndarray) -> tuple[Head, dict]:
    """Folds are by client, and dealt in order of label, so that each has its share of a rare one."""
    _, client = np.unique(clients, return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(client.max() + 1)
    dealt = np.argsort(np.lexsort((shuffled, np.bincount(client, labels))))[client]

    def fit(rows: np.ndarray) -> Head:
        return Head.fit(link, np.empty((len(labels[rows]), 0)), profiles[rows], labels[rows], dealt[rows] % FOLDS)

    unseen = np.zeros(len(labels))
    for own in (dealt % FOLDS == fold for fold in range(FOLDS)):
        unseen[own] = fit(~own)(np.empty((own.sum(), 0)), profiles[own])
    return fit(np.ones(len(labels), bool)), quality_of(labels, unseen, link == "logit")
